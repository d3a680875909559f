import { Calendar } from '../events/week.js';
import { BatchConsumer } from '../kafka/batch-consumer.js';
import { outlast } from '../runtime/runtime.js';
import { groupId, topicNames } from '../settings/names.js';
import { storeResults } from '../store/reflections.js';
import { decodeResults } from './results.js';
import type { StartRole } from './role.js';
import { requireInput, requireTopic } from './topics.js';

/** Each insert makes a part that ClickHouse has to merge. */
const INSERT_INTERVAL_MS = 500;

/** Results from their topic into ClickHouse. */
export const startRecord: StartRole = async (context) => {
  const { settings, cluster, runtime } = context;
  const { store, storeId } = await context.store();
  await outlast('record topics', runtime, context.signal, async () => {
    const partitions = settings.CREATE_TOPICS ? await requireInput(cluster, settings) : 1;
    await requireTopic(cluster, settings, 'reflections', partitions);
  });

  const calendar = new Calendar(settings.WEEK_TIMEZONE);
  const group = groupId(settings, 'record');
  const refusal =
    `Group ${group} already records into another store, and two stores would each get only part of the results. ` +
    'Replicas need one shared CLICKHOUSE_URL.';
  return new BatchConsumer(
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
        await outlast('record', runtime, signal, () => storeResults(store, calendar, results));
      },
    },
    runtime,
  );
};
