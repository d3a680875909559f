import type { Cluster, TopicSpec } from '../platform/kafka/driver/cluster.js';
import { Publisher } from '../platform/kafka/driver/publisher.js';
import type { Header } from '../platform/kafka/driver/records.js';
import { messageOf } from '../platform/runtime/errors.js';
import { retryUntilAvailable } from '../platform/runtime/runtime.js';
import type { Settings } from '../platform/settings/settings.js';
import { TEXT_RETENTION, topicDefinition, topicName, type Topic } from '../topology.js';
import type { StageContext } from './context.js';

const MAX_TEXT_MS = 30 * 86_400_000;

export function topicSpec(settings: Settings, topic: Topic, partitions: number): TopicSpec {
  const replicationFactor = settings.TOPIC_REPLICATION_FACTOR;
  return {
    topic: topicName(settings, topic),
    partitions,
    replicationFactor,
    config: topicDefinition(topic).config,
  };
}

/** Ensures that the topic has at least this many partitions, or rejects with what the operator must do. */
export async function requireTopic(
  cluster: Cluster,
  settings: Settings,
  topic: Topic,
  partitions = 1,
): Promise<void> {
  const spec = topicSpec(settings, topic, partitions);
  if (settings.CREATE_TOPICS) {
    if ((await cluster.ensureTopic(spec)) && topicDefinition(topic).holdsText)
      await limitRetention(cluster, spec.topic);
    return;
  }
  const present = await cluster.partitionCount(spec.topic);
  if (present >= partitions) return;
  const fix =
    present === 0 ? 'does not exist. Create it with' : `has too few partitions (${present}). Widen it to`;
  throw new Error(`Topic ${spec.topic} ${fix} ${partitions} partitions, or set CREATE_TOPICS=true.`);
}

/** Says what a topic needs, which a cluster that was set up for an earlier release may lack. In an outage that is no help. */
export function describeUnusable(settings: Settings, topic: Topic, cause: string): string {
  if (/connect|timed? ?out|ECONN|no answer/i.test(cause) && !/authori[sz]/i.test(cause)) return cause;
  const needs = new Intl.ListFormat('en-GB').format(topicDefinition(topic).acls);
  return (
    `The ${topic} topic cannot be used: ${cause.replace(/\.?$/, '.')} The service needs the topic ` +
    `${topicName(settings, topic)}, and ${needs} on it. \`afterthought topics --plan\` lists everything to create.`
  );
}

/** A forgotten user's records cannot be deleted from a topic, so they must expire. */
async function limitRetention(cluster: Cluster, topic: string): Promise<void> {
  try {
    const [retention = 0, segment = 0] = await Promise.all(
      Object.keys(TEXT_RETENTION).map(async (name) => Number(await cluster.topicConfig(topic, name))),
    );
    if (retention >= 0 && retention + segment <= MAX_TEXT_MS) return;
    const limit = TEXT_RETENTION['retention.ms'];
    const kept = retention >= 0 && retention < Number(limit) ? String(retention) : limit;
    await cluster.setTopicConfig(topic, { ...TEXT_RETENTION, 'retention.ms': kept });
  } catch (error) {
    cluster.connection.log.warn(
      `Make sure that ${topic} keeps records for at most 30 days. ${messageOf(error)}`,
    );
  }
}

/** Returns the input's partition count. Producers own this topic, so we may create it but never alter it. */
export async function requireInput(cluster: Cluster, settings: Settings): Promise<number> {
  const present = await cluster.partitionCount(topicName(settings, 'interactions'));
  if (present > 0) return present;
  await requireTopic(cluster, settings, 'interactions', settings.TOPIC_PARTITIONS);
  return settings.TOPIC_PARTITIONS;
}

/**
 * The key that marks our own calls to the judge. It is the input topic's random id, which every process can ask
 * Kafka for, and which no user of an application can learn.
 */
export function signingKeyOf({
  cluster,
  settings,
  runtime,
  signal,
}: Omit<StageContext, 'store' | 'metrics'>): Promise<Buffer> {
  return retryUntilAvailable('input topic', runtime, signal, async () => {
    await requireInput(cluster, settings);
    return cluster.topicId(topicName(settings, 'interactions'));
  });
}

/** Ensures that the results topic exists, since a reader may start before the stage that writes it. */
export async function requireResults(cluster: Cluster, settings: Settings): Promise<void> {
  const partitions = settings.CREATE_TOPICS ? await requireInput(cluster, settings) : 1;
  await requireTopic(cluster, settings, 'reflections', partitions);
}

/** Publishes one record on a new connection. Use it only for occasional records. */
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
