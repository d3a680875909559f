import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { createServer } from 'node:http';
import { describe, expect, it, onTestFinished } from 'vitest';
import { FatalError, RefusedError } from '../../src/platform/runtime/errors.js';
import { createLog } from '../../src/platform/runtime/log.js';
import { createRuntime, retryDelayMs, retryUntilAvailable } from '../../src/platform/runtime/runtime.js';
import {
  migrate,
  requireCurrentSchema,
  requireSupportedEngine,
} from '../../src/platform/store/migrations.js';
import { ROOT } from '../support/cli.js';
import { event } from '../support/conversations.js';
import { emptyStore, migratedStore, resultOf } from '../support/store.js';

/** A store on a server that gives the same answer to every request. */
async function storeAnswering(status, body) {
  const server = createServer((_, response) => response.writeHead(status).end(body)).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  return emptyStore({ url: `http://127.0.0.1:${server.address().port}` });
}

describe("a server's version", () => {
  const storeOfVersion = (version) => storeAnswering(200, `${JSON.stringify({ version })}\n`);

  it.each(['24.12.1.1', '25.3.14.14'])('is refused by name if it is %s', async (version) => {
    for (const open of [migrate, requireCurrentSchema]) {
      const failure = await open(await storeOfVersion(version)).catch((error) => error);
      expect(failure).toBeInstanceOf(FatalError);
      expect(failure.message).toContain(`ClickHouse ${version}, and Afterthought needs 25.8`);
    }
  });

  it.each(['25.8.1.1', '25.10.1.1', '26.1.1.1'])('is accepted if it is %s', async (version) => {
    await expect(requireSupportedEngine(await storeOfVersion(version))).resolves.toBeUndefined();
  });
});

it('no two migrations have the same number, since the second would never be applied', () => {
  const numbers = readdirSync(`${ROOT}/schemas/clickhouse`).map((name) => parseInt(name, 10));
  expect(numbers).toEqual([...new Set(numbers)]);
});

describe('a failed query', () => {
  it.each([
    [true, 'Code: 497. DB::Exception: app: Not enough privileges. (ACCESS_DENIED)'],
    [true, 'Code: 516. DB::Exception: app: Authentication failed. (AUTHENTICATION_FAILED)'],
    [
      false,
      'Code: 241. DB::Exception: (total) memory limit exceeded: would use 8 GiB. (MEMORY_LIMIT_EXCEEDED)',
    ],
    [false, 'Code: 252. DB::Exception: Too many parts. (TOO_MANY_PARTS)'],
    [false, 'Bad Gateway'],
  ])('is a refusal (%s) when the answer is "%s"', async (refused, body) => {
    const failure = await (await storeAnswering(500, body)).rows('SELECT 1').catch((error) => error);
    expect(failure.constructor).toBe(refused ? RefusedError : Error);
  });

  it('is tried every five minutes at length if it is refused, and every three seconds in an outage', () => {
    expect([new RefusedError(), new Error()].map((error) => retryDelayMs(error, 2000))).toEqual([
      300_000, 3000,
    ]);
  });

  it('is named in health while it is refused, and its rows are stored once the cause is fixed', async () => {
    const { store, record } = await migratedStore();
    const { runtime } = createRuntime(createLog('silent'));
    const results = [await resultOf(event(1))];
    await store.run('RENAME TABLE week_changes TO misplaced');
    const stored = retryUntilAvailable('record', runtime, new AbortController().signal, () =>
      record(results),
    );
    await expect
      .poll(() => runtime.health.problems()[0]?.message)
      .toMatch(/UNKNOWN_TABLE.*week_changes.*not an outage/s);
    await store.run('RENAME TABLE misplaced TO week_changes');
    await stored;
    expect(runtime.health.problems()).toEqual([]);
    expect(await store.rows('SELECT event_id, marks FROM reflections, week_changes')).toEqual([
      { event_id: 'e1', marks: 1 },
    ]);
  });
});
