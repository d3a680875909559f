import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { cli, rowsOf } from '../support/cli.js';
import { event, events } from '../support/conversations.js';
import { recount } from '../support/recount.js';
import { jsonLines, migratedFolder, scratchFile, scratchFolder } from '../support/scratch.js';

const newStore = () => ({ DATA_DIR: migratedFolder() });

describe('reflect', () => {
  it('prints results in the order of the file, computes the weeks, and adds nothing the second time', async () => {
    const env = newStore();
    const untimed = { input_text: 'Hi', output_text: 'Hello! How can I help?' };
    const text = jsonLines([...events(40), untimed, untimed]);
    const results = await rowsOf(['reflect', scratchFile('a.jsonl', text)], env);
    expect(results.slice(0, 40).map((result) => result.event_id)).toEqual(
      events(40).map((one) => one.event_id),
    );
    expect(await rowsOf(['reflect', '-'], env, { input: text })).toHaveLength(42);
    expect(await rowsOf(['weekly'], env)).toMatchObject(recount(results));
    expect(await rowsOf(['weekly', '--weeks', '1', '--by', 'user'], env)).toMatchObject([
      { user_id: 'anonymous', completed: 2, closed: false },
    ]);
  });

  it('reports a bad row with its line, goes on, and exits with 1', async () => {
    const file = scratchFile(
      'a.jsonl',
      jsonLines([event(1), '', '{oops', { input_text: 'q' }, event(2, { output_text: '' })]),
    );
    const done = await cli(['reflect', file], newStore());
    expect(done.code).toBe(1);
    expect(done.stderr).toMatch(/line 3: not valid JSON.*\nline 4: output_text: is required/);
    expect(done.stdout).toMatch(/^e1 +completed .*\ne2 +completed .*empty_reply/m);
    expect(done.stdout).toMatch(/^2026-03-02 +builtin\S+ +2 .* closed$/m);
  });
});

describe('the commands', () => {
  it('keep standard input away from the embedded engine, whether they read it or not', async () => {
    const input = jsonLines(events(2500));
    expect(await rowsOf(['reflect', '-'], newStore(), { input, ownProcess: true })).toHaveLength(2500);
    expect(
      await rowsOf(['reflect', scratchFile('a.jsonl', jsonLines(events(1)))], newStore(), {
        input,
        ownProcess: true,
      }),
    ).toHaveLength(1);
  });

  it('take turns at an embedded store when they start together', async () => {
    const env = { DATA_DIR: scratchFolder() };
    const outcomes = await Promise.all([1, 2, 3].map(() => rowsOf(['migrate'], env, { ownProcess: true })));
    expect(outcomes.filter(([{ applied }]) => applied.length > 0)).toHaveLength(1);
  });

  it('print no control characters from stored text', async () => {
    const env = newStore();
    await rowsOf(['reflect', '-'], env, { input: jsonLines([event(1, { app: 'a\u001b[2Jb\u009b' })]) });
    for (const args of [
      ['sql', 'SELECT app, model FROM reflections;'],
      ['weekly', '--by', 'app'],
      ['status', 'e1'],
    ]) {
      const { stdout } = await cli(args, env);
      expect(stdout).toMatch(/a\[2Jb\s/);
    }
  });

  it("write CSV in which users' text cannot become a formula, and show weeks without traffic", async () => {
    const env = newStore();
    await rowsOf(['reflect', '-'], env, {
      input: jsonLines([event(1, { app: '=1+1', input_text: '@cmd, "x"\n-2' })]),
    });
    expect(
      (await cli(['sql', '--csv', 'SELECT app, input_text, -1.5 AS n, model FROM reflections'], env)).stdout,
    ).toBe(`app,input_text,n,model\n'=1+1,"'@cmd, ""x""\n-2",-1.5,\n`);
    expect((await cli(['sql', 'SELECT app FROM reflections FORMAT CSV;'], env)).stdout).toBe("'=1+1\n");
    expect((await cli(['weekly', '--csv', '--by', 'app'], env)).stdout).toMatch(
      /^week_start,judge,app,completed.*\n2026-03-02,builtin.*,'=1\+1,1,/,
    );
    expect((await cli(['weekly'], env)).stdout).toMatch(/^2026-03-09 +no traffic for \d+ weeks$/m);
  });

  it("leave none of a forgotten user's text on disk, with no service running", async () => {
    const env = newStore();
    const secret = 'Quixotitis';
    const filesWithSecret = () =>
      readdirSync(env.DATA_DIR, { recursive: true, withFileTypes: true }).filter(
        (file) => file.isFile() && readFileSync(join(file.parentPath, file.name)).includes(secret),
      ).length;
    await rowsOf(['reflect', '-'], env, {
      input: jsonLines([event(1, { user_id: 'u1', input_text: secret, output_text: '' }), event(2)]),
    });
    expect(filesWithSecret()).toBeGreaterThan(0);
    await rowsOf(['forget', 'u1'], env);
    expect(filesWithSecret()).toBe(0);
  });

  it('keep every digit of a 64-bit number, and write only when told', async () => {
    const env = newStore();
    expect((await cli(['sql', '--json', 'SELECT 9007199254740993 AS n'], env)).stdout).toBe(
      '{"n":9007199254740993}\n',
    );
    const create = 'CREATE TABLE notes (n UInt8) ENGINE = Log';
    expect(await cli(['sql', create], env)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('--write'),
    });
    expect((await cli(['sql', '--write', create], env)).code).toBe(0);
  });

  it.each([
    [['run'], {}, 2, 'KAFKA_BROKERS is not set'],
    [
      ['run'],
      { KAFKA_BROKERS: '127.0.0.1:1', JUDGE_CONCURRENCY: 'many' },
      2,
      'JUDGE_CONCURRENCY must be a whole number',
    ],
    [['run', '--roles', 'reflect,dance'], {}, 2, 'The roles are'],
    [['reflect', 'missing.jsonl'], {}, 2, 'missing.jsonl: no such file'],
    [['sql', "SELECT 1 INTO OUTFILE 'one.txt'"], {}, 1, 'would write a file'],
    [['dance'], {}, 2, 'unknown command'],
    [['status', 'nobody'], {}, 1, 'No reflection is stored for event nobody'],
  ])('%j with %j exits with %i and says %j', async (args, env, code, message) => {
    expect(await cli(args, env)).toMatchObject({
      code,
      stdout: '',
      stderr: expect.stringContaining(message),
    });
  });

  it('read .env, under the environment', async () => {
    const cwd = scratchFolder();
    writeFileSync(`${cwd}/.env`, 'DEFAULT_USER_ID=from-file\nWEEK_TIMEZONE=Mars/Olympus\n');
    const input = jsonLines([event(1)]);
    expect(await rowsOf(['reflect', '-'], { WEEK_TIMEZONE: 'UTC' }, { cwd, input })).toMatchObject([
      { user_id: 'from-file' },
    ]);
  });
});
