import { randomUUID } from 'node:crypto';
import { afterAll } from 'vitest';
import { Calendar } from '../../src/contract/week.js';
import { refreshWeeks, weekStates } from '../../src/figures/refresh.js';
import { normalise } from '../../src/ingest/normalise.js';
import { builtinJudge } from '../../src/judges/built-in/judge.js';
import { storeResults } from '../../src/record/store-results.js';
import { reflect } from '../../src/reflect/reflect.js';
import { createLog } from '../../src/runtime/log.js';
import { migrate } from '../../src/store/migrations.js';
import { Store } from '../../src/store/store.js';
import { pinWeekTimezone } from '../../src/store/week-timezone.js';
import { scratchFolder } from './scratch.js';

/** The engine takes one folder per process, so a file's tests share it and each gets a database. */
let dataDir;
const stores = [];
afterAll(() => Promise.all(stores.map((store) => store.close())));

let defaultUrl;

/** From now on, this file's stores are on the server at `url` unless they name another. */
export function putStoresOn(url) {
  defaultUrl = url;
}

export function emptyStore({ url = defaultUrl, database = `test_${randomUUID().slice(0, 8)}` } = {}) {
  dataDir ??= scratchFolder();
  stores.push(new Store({ url, dataDir, database }, { serve: false, log: createLog('silent') }));
  return stores.at(-1);
}

export async function migratedStore({ zone = 'UTC', url = undefined } = {}) {
  const store = emptyStore({ url });
  await migrate(store);
  await pinWeekTimezone(store, zone);
  const calendar = new Calendar(zone);
  return {
    store,
    calendar,
    record: (results) => storeResults(store, calendar, results),
    aggregate: async (closing = []) => refreshWeeks(store, await weekStates(store), closing),
  };
}

/** What Reflect makes of an event, with `changes` laid over it. */
export async function resultOf(event, changes = {}, policy = {}) {
  const { interaction } = normalise(event, { place: 'test', time: Date.now(), defaultUserId: 'anonymous' });
  const result = await reflect(
    interaction,
    { judge: builtinJudge, redact: [], ...policy },
    new AbortController().signal,
  );
  return { ...result, ...changes };
}

export function failedResultOf(event, changes = {}) {
  const judge = {
    ...builtinJudge,
    judge: async () => ({ kind: 'failed', reason: 'judge_error', detail: 'HTTP 500' }),
  };
  return resultOf(event, changes, { judge });
}
