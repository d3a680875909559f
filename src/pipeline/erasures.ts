import { z } from 'zod';
import { shortHash } from '../contract/ids.js';
import { decodeJson } from '../contract/json.js';
import { SCHEMA_VERSION } from '../contract/result.js';
import { LeaderElection } from '../platform/kafka/group/leader-election.js';
import { retryUntilAvailable, type Stoppable } from '../platform/runtime/runtime.js';
import { temporaryGroupId, topicName } from '../topology.js';
import type { StageContext } from './context.js';
import { publishOne, requireTopic } from './topics.js';

/** A user's record has their hash as its key. A list of their events has a key that starts with this. */
const EVENTS_KEY = 'events:';
const erasedEventsSchema = z.object({ user_hash: z.string(), event_hashes: z.array(z.string()) });

/** Publishes that a user is forgotten or, with `event_hashes`, some of the events that were theirs. */
export function publishErasure(
  { cluster, settings }: Pick<StageContext, 'cluster' | 'settings'>,
  user_hash: string,
  event_hashes?: string[],
): Promise<void> {
  const key = event_hashes ? EVENTS_KEY + shortHash(event_hashes) : user_hash;
  const value = JSON.stringify({ schema_version: SCHEMA_VERSION, user_hash, event_hashes });
  return publishOne(cluster, settings, 'erasures', key, Buffer.from(value));
}

interface Erasures extends Stoppable {
  /** The hashes of all forgotten users. It grows as more are published. */
  hashes: ReadonlySet<string>;
}

/** Resolves once the whole erasures topic has been read. */
export async function followErasures(
  { settings, cluster, runtime, signal }: Pick<StageContext, 'settings' | 'cluster' | 'runtime' | 'signal'>,
  on: { user?: (hash: string) => void; events?: (userHash: string, eventHashes: string[]) => void } = {},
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
      follow({ key, value }) {
        const hash = String(key);
        if (hash.startsWith(EVENTS_KEY) && on.events && value) {
          const decoded = decodeJson(value);
          const { data } = erasedEventsSchema.safeParse(decoded.kind === 'value' && decoded.value);
          if (data) on.events(data.user_hash, data.event_hashes);
        }
        if (!/^[\da-f]{64}$/.test(hash) || hashes.has(hash)) return;
        hashes.add(hash);
        on.user?.(hash);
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
