import { setTimeout as sleep } from 'node:timers/promises';
import type { Published, Result } from '../../contract/result.js';
import { Calendar } from '../../contract/week.js';
import { BatchConsumer } from '../../platform/kafka/group/batch-consumer.js';
import { byGroup } from '../../platform/runtime/groups.js';
import { retryUntilAvailable, supervise, type Stoppable } from '../../platform/runtime/runtime.js';
import { damageCount, repairDamage } from '../../platform/store/damage.js';
import type { Store } from '../../platform/store/store.js';
import type { StageContext } from '../context.js';
import { decodeResults } from '../results.js';
import { queueReplies } from '../sessions/queue.js';
import { requireResults } from '../topics.js';
import { Watermark } from '../watermark.js';
import { startErasing, type Erasing } from './erasing.js';
import { recordFeedback } from './feedback-consumer.js';
import { intoStore, type Destination } from './into-store.js';
import { describeLosses } from './losses.js';
import { storeUnlessErased } from './store-results.js';

/** The store is checked for losses at this multiple of AGGREGATE_INTERVAL_MS. */
const CHECK_INTERVALS = 3;
const LAST_FEW = 100;

/** The Record stage copies results and feedback from their topics into ClickHouse. */
export async function startRecord(context: StageContext): Promise<Stoppable> {
  const { settings, cluster, runtime, signal } = context;
  const { store, storeId } = await context.store();
  await retryUntilAvailable('record topics', runtime, signal, () => requireResults(cluster, settings));
  const checkForDamage = (): Promise<number> =>
    retryUntilAvailable('damage check', runtime, signal, () =>
      repairDamage(store).then(() => damageCount(store)),
    );
  let damagedParts = await checkForDamage();
  // Erasures are applied first, so that a replay or a rebuild does not bring an erased user back.
  const erasing = await startErasing(context, store);

  const startConsumers = (): Stoppable[] =>
    [recordResults, recordFeedback].map((start) => start(context, { store, storeId, damagedParts }, erasing));
  let consumers = startConsumers();
  const stopConsumers = (): Promise<unknown> => Promise.all(consumers.map((consumer) => consumer.stop()));

  const reportLosses = lossReporter(context, store);
  void supervise(runtime, signal, async () => {
    for (;;) {
      await retryUntilAvailable('damage check', runtime, signal, reportLosses);
      await sleep(CHECK_INTERVALS * settings.AGGREGATE_INTERVAL_MS, undefined, { signal });
      // A ClickHouse server can restart, and find damage, while we are running.
      const found = await checkForDamage();
      if (found === damagedParts) continue;
      damagedParts = found;
      await stopConsumers();
      signal.throwIfAborted();
      consumers = startConsumers();
    }
  });
  return { stop: () => Promise.all([stopConsumers(), erasing.stop()]).then(() => undefined) };
}

function recordResults(context: StageContext, destination: Destination, erasing: Erasing): Stoppable {
  const { settings, cluster, runtime } = context;
  const calendar = new Calendar(settings.WEEK_TIMEZONE);
  const eventTimes = new Map<number, string | null>();
  return new BatchConsumer(
    cluster,
    {
      ...intoStore(context, 'record', destination, eventTimes),
      async deliver(records, signal) {
        const results: Published<Result>[] = [];
        for (const ofPartition of byGroup(records, ({ partition }) => String(partition))) {
          const decoded = await decodeResults('record', ofPartition, context, signal);
          const reached = timeReached(decoded);
          if (ofPartition[0] && reached) eventTimes.set(ofPartition[0].partition, reached);
          for (const result of decoded) results.push(result);
        }
        await erasing.applied();
        const stored = await retryUntilAvailable('record', runtime, signal, async () => {
          const kept = await storeUnlessErased(destination.store, calendar, results);
          if (settings.SESSION_IDLE_MINUTES !== 'off') await queueReplies(destination.store, calendar, kept);
          return kept;
        });
        if (stored.length < results.length) erasing.publish();
      },
    },
    runtime,
  );
}

/** The median time of the last few results, which neither a late event nor one with a wrong date can move far. */
function timeReached(results: readonly Result[]): string | undefined {
  const now = new Date().toISOString();
  const times = results
    .map(({ occurred_at }) => occurred_at)
    .filter((time) => time <= now)
    .slice(-LAST_FEW)
    .sort();
  return times[(times.length - 1) >> 1];
}

/** Counting what damage has cost reads the whole store, so it is repeated only until the topic has been read again. */
function lossReporter(context: StageContext, store: Store): () => Promise<void> {
  let notices = new Map<string, string>();
  let reported = '';
  let refill: Watermark | undefined;
  return async () => {
    const state = JSON.stringify(
      await store.row(
        'SELECT today(), (SELECT count() FROM missed_records), (SELECT count() FROM damaged_parts FINAL)',
      ),
    );
    if (state === reported) return;
    const isRefilled = await (refill ??= new Watermark(context, store, ['record']))
      .passed()
      .catch(() => false);
    const earlier = notices;
    notices = await describeLosses(store);
    for (const name of new Set([...earlier.keys(), ...notices.keys()]))
      context.runtime.health.notice(name, notices.get(name));
    if (isRefilled || !notices.has('damaged store')) [reported, refill] = [state, undefined];
  };
}
