import type { Cluster } from '../platform/kafka/driver/cluster.js';
import { subscriptionOf, type Group, type Naming } from '../topology.js';

export interface GroupLag {
  role: Group;
  group: string;
  topic: string;
  /** Null while the topic does not exist. */
  lag: number | null;
}

export async function lagOf(cluster: Cluster, naming: Naming, role: Group): Promise<GroupLag> {
  const { groupId: group, topic } = subscriptionOf(naming, role);
  const lag = (await cluster.partitionCount(topic)) > 0 ? await cluster.lag(group, topic) : null;
  return { role, group, topic, lag };
}
