import { existsSync, readdirSync } from 'node:fs';
import { describe, expect, it, onTestFinished } from 'vitest';
import { listens } from '../../src/platform/local/local-kafka.js';
import { cli, rowsOf, start } from '../support/cli.js';
import { events } from '../support/conversations.js';
import { completion, judgeSettings } from '../support/judge-answers.js';
import { serving } from '../support/llm-judge.js';
import { jsonLines, scratchFile, scratchFolder } from '../support/scratch.js';

describe('the demo', () => {
  it("sends a file through a Kafka of its own, stays out of the user's data, and leaves nothing after Ctrl-C", async () => {
    const users = {
      DATA_DIR: scratchFolder(),
      KAFKA_BROKERS: 'not a broker',
      CLICKHOUSE_URL: 'not a URL',
      PORT: '0',
    };
    const demo = start(['demo', scratchFile('a.jsonl', jsonLines(events(60)))], users);
    await demo.logged('Ctrl-C stops it');
    expect(demo.stdout).toMatch(/^2026-03-02 +builtin\S+ +60 .* closed$/m);
    expect(demo.stderr).not.toContain('tutorial');
    const [, DATA_DIR, broker] = /DATA_DIR=(\S+) KAFKA_BROKERS=(\S+)/.exec(demo.stderr);
    expect(await rowsOf(['status'], { DATA_DIR, KAFKA_BROKERS: broker })).toMatchObject([
      { judges: [{ completed: 60 }], groups: [{ lag: 0 }, { lag: 0 }] },
    ]);

    expect((await demo.stop('SIGINT')).code).toBe(0);
    expect(await listens(broker)).toBe(false);
    expect(existsSync(DATA_DIR)).toBe(false);
    expect(readdirSync(users.DATA_DIR)).toEqual([]);
  });

  it('says so, and runs its samples without a broker, where there is neither Docker nor Java', async () => {
    const paid = await serving(() => completion());
    const done = await cli(['demo', '--once', '--json'], {
      ...judgeSettings(paid),
      PATH: scratchFolder(),
      PORT: '0',
    });
    expect([paid.calls.length, done.stderr]).toEqual([0, expect.stringContaining('--use-my-judge')]);
    expect(done.stderr).toMatch(/Docker.*Java.*\nRunning without a broker[^]*sample data/);
    expect(done.code).toBe(0);
    expect(done.rows.length).toBeGreaterThanOrEqual(4);
    expect(done.stderr.match(/^Alert: .*/gm)).toEqual([
      expect.stringMatching(/questions about .*refund.*kb\/refunds-2023/),
    ]);
  });
});

describe('local', () => {
  it('starts one Kafka that outlives the command, and stops it', async () => {
    const env = { DATA_DIR: scratchFolder() };
    onTestFinished(() => cli(['local', 'down'], env));
    const { stdout } = await cli(['local', 'up'], env);
    const [, KAFKA_BROKERS] = /^KAFKA_BROKERS=(127\.0\.0\.1:\d+)\n$/.exec(stdout);
    expect((await cli(['local', 'up'], env)).stdout).toBe(stdout);
    expect(await rowsOf(['publish', '-'], { KAFKA_BROKERS }, { input: jsonLines(events(1)) })).toEqual([
      { event_id: 'e0', app: 'default' },
    ]);
    expect((await cli(['local', 'down'], env)).code).toBe(0);
    expect(await listens(KAFKA_BROKERS)).toBe(false);
  });
});
