import type { Cluster } from '../kafka/driver/cluster.js';

/** How much of the store a rebuild from the results topic would bring back. */
export interface RebuildReach {
  /** Null if the topic has no time limit. */
  retention_days: number | null;
  /** Results that were written before this time would be missing. Null if the topic has deleted nothing yet. */
  complete_since: string | null;
}

/** Undefined while the topic does not exist. */
export async function rebuildReach(cluster: Cluster, topic: string): Promise<RebuildReach | undefined> {
  if ((await cluster.partitionCount(topic)) === 0) return undefined;
  const retentionMs = Number(await cluster.topicConfig(topic, 'retention.ms'));
  const since = await cluster.completeSince(topic);
  return {
    retention_days: retentionMs >= 0 ? +(retentionMs / 86_400_000).toFixed(2) : null,
    complete_since: since === undefined ? null : new Date(since).toISOString(),
  };
}

export function describeReach({ retention_days, complete_since }: RebuildReach, topic: string): string {
  const reach = complete_since ? `only the results written since ${complete_since}` : 'every result so far';
  const limit = retention_days === null ? 'has no time limit' : `keeps results for ${retention_days} days`;
  return `A rebuilt store would get back ${reach}. ${topic} ${limit}.`;
}
