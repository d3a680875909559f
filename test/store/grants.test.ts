import { readFileSync } from 'node:fs';
import { expect, it, onTestFinished } from 'vitest';
import { cli, ROOT, rowsOf } from '../support/cli.js';
import { startOldestClickHouse } from '../support/clickhouse-lts.js';
import { events } from '../support/conversations.js';
import { has } from '../support/programs.js';
import { jsonLines } from '../support/scratch.js';

it.runIf(has('python') && ['all', 'long'].includes(process.env.FAULTS))(
  'the documented grants are enough to migrate, record, learn and forget on the oldest ClickHouse (needs Python, and FAULTS=all)',
  async () => {
    const grants = readFileSync(`${ROOT}/docs/operating.md`, 'utf8').match(
      /^GRANT .*(?= TO afterthought;)/gm,
    );
    const server = await startOldestClickHouse({}, grants);
    onTestFinished(() => server.stop());
    const env = { CLICKHOUSE_URL: server.url };

    await rowsOf(['migrate'], env);
    await rowsOf(['reflect', '-'], env, { input: jsonLines(events(9, (n) => ({ user_id: `u${n % 3}` }))) });
    for (const command of [['distill'], ['review', '--next', '1'], ['status']]) await rowsOf(command, env);
    expect(await rowsOf(['forget', 'u0'], env)).toMatchObject([{ reflections: 3 }]);
    expect((await cli(['sql', '--write', 'TRUNCATE TABLE panes'], env)).stderr).toContain('ACCESS_DENIED');
  },
  600_000,
);
