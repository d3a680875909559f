import { randomUUID } from 'node:crypto';
import { afterAll, onTestFinished } from 'vitest';
import { Calendar } from '../../src/contract/week.js';
import { builtinJudge } from '../../src/judges/built-in/judge.js';
import { refreshWeeks, weekStates } from '../../src/pipeline/figures/refresh.js';
import { normalise } from '../../src/pipeline/ingest/normalise.js';
import { storeResults } from '../../src/pipeline/record/store-results.js';
import { reflect } from '../../src/pipeline/reflect/reflect.js';
import { createLog } from '../../src/platform/runtime/log.js';
import { migrate } from '../../src/platform/store/migrations.js';
import { Store } from '../../src/platform/store/store.js';
import { pinWeekTimezone } from '../../src/platform/store/week-timezone.js';
import { engine } from './cli.js';
import { migratedFolder } from './scratch.js';

/** The engine takes one folder per process, so a file's tests share it and each gets a database. */
let dataDir;
const stores = [];
afterAll(() => Promise.all(stores.map((store) => store.close())));

let defaultUrl;

/** From now on, this file's stores are on the server at `url` unless they name another. */
export function putStoresOn(url) {
  defaultUrl = url;
}

const newName = () => `test_${randomUUID().slice(0, 8)}`;

export function emptyStore({ url = defaultUrl, database = newName() } = {}) {
  dataDir ??= migratedFolder();
  if (!url) engine.isHeld = true;
  stores.push(new Store({ url, dataDir, database }, { serve: false, log: createLog('silent') }));
  return stores.at(-1);
}

/** Databases that earlier tests have finished with. Emptying one takes a tenth of the time of migrating a new one. */
const spare = [{ url: undefined, database: 'afterthought' }];

const schemaOf = async (store) =>
  JSON.stringify([
    await store.rows(
      'SELECT create_table_query FROM system.tables WHERE database = currentDatabase() ORDER BY name',
    ),
    await store.rows('SELECT version FROM schema_migrations ORDER BY version'),
  ]);

async function emptyTables(store) {
  const filled = await store.rows(`
    SELECT DISTINCT table FROM system.parts
    WHERE database = currentDatabase() AND active AND table != 'schema_migrations'`);
  for (const { table } of filled) await store.run(`TRUNCATE TABLE ${table}`);
}

async function takeStore(url, isForWholeFile) {
  const at = spare.findIndex((one) => one.url === url);
  const place = at === -1 ? { url, database: newName() } : spare.splice(at, 1)[0];
  const store = emptyStore(place);
  await (at === -1 ? migrate(store) : emptyTables(store));
  if (isForWholeFile) return store;
  place.schema ??= await schemaOf(store);
  onTestFinished(async ({ task }) => {
    // A test that failed may still be writing.
    if (task.result.state === 'pass' && (await schemaOf(emptyStore(place))) === place.schema)
      spare.push(place);
  });
  return store;
}

/** An empty store with the current schema. It lasts for the running test, or for the file if it is `shared`. */
export async function migratedStore({ zone = 'UTC', url = defaultUrl, shared = false } = {}) {
  const store = await takeStore(url, shared);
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
