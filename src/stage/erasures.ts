import { LeaderElection } from '../kafka/group/leader-election.js';
import { retryUntilAvailable, type Stoppable } from '../runtime/runtime.js';
import { temporaryGroupId, topicName } from '../topology.js';
import type { StageContext } from './context.js';
import { requireTopic } from './topics.js';

export interface Erasures extends Stoppable {
  /** The hashes of all forgotten users. It grows as more are published. */
  hashes: ReadonlySet<string>;
}

/** Resolves once the whole erasures topic has been read. */
export async function followErasures(
  { settings, cluster, runtime, signal }: StageContext,
  onErasure: (hash: string) => void = () => undefined,
): Promise<Erasures> {
  await retryUntilAvailable('erasures topic', runtime, signal, () =>
    requireTopic(cluster, settings, 'erasures'),
  );
  const hashes = new Set<string>();
  // Every process needs the whole topic, so each reads it in its own temporary group and commits nothing.
  const reader = new LeaderElection(
    cluster,
    {
      groupId: temporaryGroupId(settings, 'erasures'),
      topic: topicName(settings, 'erasures'),
      sessionTimeoutMs: settings.KAFKA_SESSION_TIMEOUT_MS,
      follow({ key }) {
        const hash = String(key);
        if (!/^[\da-f]{64}$/.test(hash) || hashes.has(hash)) return;
        hashes.add(hash);
        onErasure(hash);
      },
    },
    runtime,
  );
  try {
    await retryUntilAvailable('erasures topic', runtime, signal, () => reader.readAll(signal));
  } catch (error) {
    await reader.stop();
    throw error;
  }
  return { hashes, stop: () => reader.stop() };
}
