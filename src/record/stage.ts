import { Calendar } from '../contract/week.js';
import { BatchConsumer } from '../kafka/group/batch-consumer.js';
import { retryUntilAvailable, type Stoppable } from '../runtime/runtime.js';
import type { StageContext } from '../stage/context.js';
import { decodeResults } from '../stage/results.js';
import { requireResults } from '../stage/topics.js';
import { startErasing } from './erasing.js';
import { recordFeedback } from './feedback-consumer.js';
import { intoStore } from './into-store.js';
import { storeUnlessErased } from './store-results.js';

/** The Record stage copies results and feedback from their topics into ClickHouse. */
export async function startRecord(context: StageContext): Promise<Stoppable> {
  const { settings, cluster, runtime } = context;
  const { store, storeId } = await context.store();
  await retryUntilAvailable('record topics', runtime, context.signal, () =>
    requireResults(cluster, settings),
  );
  // Erasures are applied first, so that a replay or a rebuild does not bring an erased user back.
  const erasing = await startErasing(context, store);

  const calendar = new Calendar(settings.WEEK_TIMEZONE);
  const consumer = new BatchConsumer(
    cluster,
    {
      ...intoStore(settings, 'record', storeId),
      async deliver(records, signal) {
        const results = await decodeResults('record', records, context, signal);
        await erasing.applied();
        const stored = await retryUntilAvailable('record', runtime, signal, () =>
          storeUnlessErased(store, calendar, results),
        );
        if (stored.length < results.length) erasing.publishEvents();
      },
    },
    runtime,
  );
  const parts = [consumer, recordFeedback(context, { store, storeId }, erasing), erasing];
  return { stop: () => Promise.all(parts.map((part) => part.stop())).then(() => undefined) };
}
