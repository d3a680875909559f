import { userHash } from '../../../contract/ids.js';
import { ANONYMOUS } from '../../../contract/interaction.js';
import { BatchConsumer } from '../../../platform/kafka/group/batch-consumer.js';
import type { CallPolicy } from '../../../platform/remote/remote-service.js';
import { byGroup } from '../../../platform/runtime/groups.js';
import { retryUntilAvailable, type Stoppable } from '../../../platform/runtime/runtime.js';
import { subscriptionOf } from '../../../topology.js';
import type { StageContext } from '../../context.js';
import { followErasures } from '../../erasures.js';
import { RecentEvents } from '../../recent-events.js';
import { decodeResults } from '../../results.js';
import { requireResults } from '../../topics.js';
import { MemoryService } from './client.js';

const CONCURRENCY = 8;

/**
 * Copies completed reflections to the Memory Service. A separate consumer group keeps it from delaying the
 * other stages.
 */
export async function startMemory(context: StageContext, judgePolicy: CallPolicy): Promise<Stoppable> {
  const { settings, cluster, runtime } = context;
  const { MEMORY_SERVICE_URL: url, SERVICE_JWT_SECRET: secret } = settings;
  if (!url || !secret) return { stop: () => Promise.resolve() };
  await retryUntilAvailable('memory topics', runtime, context.signal, () =>
    requireResults(cluster, settings),
  );
  const erasures = await followErasures(context);
  const callPolicy = { ...judgePolicy, concurrency: CONCURRENCY, onOutage: 'pause' } as const;
  const service = new MemoryService(url, secret, callPolicy, { ...runtime, signal: context.signal });
  const recent = new RecentEvents();
  let arrivals = 0;

  const consumer = new BatchConsumer(
    cluster,
    {
      ...subscriptionOf(settings, 'memory'),
      sessionTimeoutMs: settings.KAFKA_SESSION_TIMEOUT_MS,
      intervalMs: 200,
      destination: 'memory-service',
      async deliver(records, signal, maybeRepeated) {
        const results = (await decodeResults('memory', records, context, signal)).filter(
          ({ self_assessment, user_id, reflection_id }) =>
            self_assessment !== null &&
            user_id !== ANONYMOUS &&
            !erasures.hashes.has(userHash(user_id)) &&
            !recent.isCopy(reflection_id, { partition: 0, offset: arrivals++ }),
        );
        const users = byGroup(results, ({ user_id }) => user_id).map(async (ofUser) => {
          for await (const [{ reflection_id }, { detail }] of service.store(
            ofUser[0]?.user_id ?? '',
            ofUser,
            maybeRepeated,
            signal,
          )) {
            runtime.log.error({ reflection_id }, `A reflection was not stored as a memory. ${detail}`);
          }
        });
        await Promise.all(users);
      },
    },
    runtime,
  );
  return { stop: () => Promise.all([consumer.stop(), erasures.stop()]).then(() => undefined) };
}
