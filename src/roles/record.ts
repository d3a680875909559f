import { Calendar } from '../events/week.js';
import { BatchConsumer } from '../kafka/batch-consumer.js';
import { erase, finishedErasures, storeUnlessErased } from '../learning/erasure.js';
import { outlast, supervise } from '../runtime/runtime.js';
import { groupId, topicNames } from '../settings/names.js';
import { followErasures } from './erasures.js';
import { decodeResults } from './results.js';
import type { StartRole } from './role.js';
import { requireResults } from './topics.js';

/** Each insert makes a part that ClickHouse has to merge. */
const INSERT_INTERVAL_MS = 500;

/** Results from their topic into ClickHouse. */
export const startRecord: StartRole = async (context) => {
  const { settings, cluster, runtime } = context;
  const { store, storeId } = await context.store();
  await outlast('record topics', runtime, context.signal, () => requireResults(cluster, settings));

  // Erasures come first, so that a replay or a rebuild does not bring a forgotten user back.
  const finished = await outlast('record', runtime, context.signal, () => finishedErasures(store));
  let erasing = Promise.resolve();
  const erasures = await followErasures(context, (hash) => {
    if (finished.has(hash)) return;
    const earlier = erasing;
    erasing = supervise(runtime, context.signal, async () => {
      await earlier;
      await outlast('erasure', runtime, context.signal, () => erase(store, hash));
    });
  });

  const calendar = new Calendar(settings.WEEK_TIMEZONE);
  const group = groupId(settings, 'record');
  const refusal =
    `Group ${group} already records into another store, and two stores would each get only part of the results. ` +
    'Replicas need one shared CLICKHOUSE_URL.';
  const consumer = new BatchConsumer(
    cluster,
    {
      groupId: group,
      topic: topicNames(settings).reflections,
      sessionTimeoutMs: settings.KAFKA_SESSION_TIMEOUT_MS,
      intervalMs: INSERT_INTERVAL_MS,
      destination: `store:${storeId}`,
      exclusive: { name: `store:${storeId}`, refusal },
      async deliver(records, signal) {
        const results = await decodeResults(records, context, signal);
        await erasing;
        await outlast('record', runtime, signal, () => storeUnlessErased(store, calendar, results));
      },
    },
    runtime,
  );
  return { stop: () => Promise.all([consumer.stop(), erasures.stop()]).then(() => undefined) };
};
