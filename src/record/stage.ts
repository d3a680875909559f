import { Calendar } from '../contract/week.js';
import { BatchConsumer } from '../kafka/group/batch-consumer.js';
import { erase, finishedErasures } from '../privacy/forget.js';
import { retryUntilAvailable, supervise, type Stoppable } from '../runtime/runtime.js';
import type { StageContext } from '../stage/context.js';
import { followErasures } from '../stage/erasures.js';
import { decodeResults } from '../stage/results.js';
import { requireResults } from '../stage/topics.js';
import { subscriptionOf } from '../topology.js';
import { storeUnlessErased } from './store-results.js';

/** Inserts are batched, because each one creates a part that ClickHouse has to merge. */
const INSERT_INTERVAL_MS = 500;

/** The Record stage copies results from their topic into ClickHouse. */
export async function startRecord(context: StageContext): Promise<Stoppable> {
  const { settings, cluster, runtime } = context;
  const { store, storeId } = await context.store();
  await retryUntilAvailable('record topics', runtime, context.signal, () =>
    requireResults(cluster, settings),
  );

  // Erasures are applied before results, so that a replay or a rebuild does not bring an erased user back.
  const finished = await retryUntilAvailable('record', runtime, context.signal, () =>
    finishedErasures(store),
  );
  let erasing = Promise.resolve();
  const erasures = await followErasures(context, (hash) => {
    if (finished.has(hash)) return;
    const earlier = erasing;
    erasing = supervise(runtime, context.signal, async () => {
      await earlier;
      await retryUntilAvailable('erasure', runtime, context.signal, () => erase(store, hash));
    });
  });

  const calendar = new Calendar(settings.WEEK_TIMEZONE);
  const source = subscriptionOf(settings, 'record');
  const refusal =
    `Group ${source.groupId} already records into another store, and two stores would each get only part of the results. ` +
    'Replicas need one shared CLICKHOUSE_URL.';
  const consumer = new BatchConsumer(
    cluster,
    {
      ...source,
      sessionTimeoutMs: settings.KAFKA_SESSION_TIMEOUT_MS,
      intervalMs: INSERT_INTERVAL_MS,
      destination: `store:${storeId}`,
      exclusive: { name: `store:${storeId}`, refusal },
      async deliver(records, signal) {
        const results = await decodeResults('record', records, context, signal);
        await erasing;
        await retryUntilAvailable('record', runtime, signal, () =>
          storeUnlessErased(store, calendar, results),
        );
      },
    },
    runtime,
  );
  return { stop: () => Promise.all([consumer.stop(), erasures.stop()]).then(() => undefined) };
}
