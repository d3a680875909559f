import { ANONYMOUS } from '../events/interaction.js';
import { byGroup } from '../runtime/groups.js';
import { BatchConsumer } from '../kafka/batch-consumer.js';
import { userHash } from '../learning/erasure.js';
import { MemoryService } from '../learning/memory-service.js';
import { RecentEvents } from '../reflection/recent-events.js';
import { outlast } from '../runtime/runtime.js';
import { groupId, topicNames } from '../settings/names.js';
import { followErasures } from './erasures.js';
import { decodeResults } from './results.js';
import type { StartRole } from './role.js';
import { requireResults } from './topics.js';

const CONCURRENCY = 8;

/** Completed reflections from their topic into the Memory Service, in a group of its own so that it delays nothing else. */
export const startMemory: StartRole = async (context) => {
  const { settings, cluster, runtime, judging } = context;
  const { MEMORY_SERVICE_URL: url, SERVICE_JWT_SECRET: secret } = settings;
  if (!url || !secret) return { stop: () => Promise.resolve() };
  await outlast('memory topics', runtime, context.signal, () => requireResults(cluster, settings));
  const erasures = await followErasures(context);
  const patience = { ...judging.patience, concurrency: CONCURRENCY, onOutage: 'pause' } as const;
  const service = new MemoryService(url, secret, patience, { ...runtime, signal: context.signal });
  const recent = new RecentEvents();
  let arrivals = 0;

  const consumer = new BatchConsumer(
    cluster,
    {
      groupId: groupId(settings, 'memory'),
      topic: topicNames(settings).reflections,
      sessionTimeoutMs: settings.KAFKA_SESSION_TIMEOUT_MS,
      intervalMs: 200,
      destination: 'memory-service',
      async deliver(records, signal, maybeRepeated) {
        const results = (await decodeResults(records, context, signal)).filter(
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
};
