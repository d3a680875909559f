import type { Cluster, TopicSpec } from '../kafka/driver/cluster.js';
import { Publisher } from '../kafka/driver/publisher.js';
import type { Header } from '../kafka/driver/records.js';
import type { Settings } from '../settings/settings.js';
import { topicDefinition, topicName, type Topic } from '../topology.js';

export function topicSpec(settings: Settings, topic: Topic, partitions: number): TopicSpec {
  const replicationFactor = settings.TOPIC_REPLICATION_FACTOR;
  return {
    topic: topicName(settings, topic),
    partitions,
    replicationFactor,
    config: topicDefinition(topic).config,
  };
}

/** Makes sure of at least this many partitions, or rejects with what the operator has to do. */
export async function requireTopic(
  cluster: Cluster,
  settings: Settings,
  topic: Topic,
  partitions = 1,
): Promise<void> {
  const spec = topicSpec(settings, topic, partitions);
  if (settings.CREATE_TOPICS) return cluster.ensureTopic(spec);
  const present = await cluster.partitionCount(spec.topic);
  if (present >= partitions) return;
  const fix =
    present === 0 ? 'does not exist. Create it with' : `has too few partitions (${present}). Widen it to`;
  throw new Error(`Topic ${spec.topic} ${fix} ${partitions} partitions, or set CREATE_TOPICS=true.`);
}

/** The input's partition count. The topic is the producers', so it may be created but is never changed. */
export async function requireInput(cluster: Cluster, settings: Settings): Promise<number> {
  const present = await cluster.partitionCount(topicName(settings, 'interactions'));
  if (present > 0) return present;
  await requireTopic(cluster, settings, 'interactions', settings.TOPIC_PARTITIONS);
  return settings.TOPIC_PARTITIONS;
}

/** For a reader of the results, which may start before their writer has. */
export async function requireResults(cluster: Cluster, settings: Settings): Promise<void> {
  const partitions = settings.CREATE_TOPICS ? await requireInput(cluster, settings) : 1;
  await requireTopic(cluster, settings, 'reflections', partitions);
}

/** One record, on a connection of its own. For what is published now and then. */
export async function publishOne(
  cluster: Cluster,
  settings: Settings,
  name: Topic,
  key: string,
  value: Buffer,
  headers: Header[] = [],
): Promise<void> {
  await requireTopic(cluster, settings, name);
  const topic = topicName(settings, name);
  const publisher = new Publisher(cluster.connection);
  await publisher
    .send(topic, [{ topic, key: Buffer.from(key), value, headers }], Infinity)
    .finally(() => publisher.close());
}
