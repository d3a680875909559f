// Every topic, consumer group and transactional id. Topic creation, the TOPIC_ settings, `topics --plan`,
// lag and health are all derived from the two tables here. None of these names may change between releases.

interface TopicDefinition {
  /** The topic is `<TOPIC_PREFIX>.<suffix>`, unless `setting` gives it another name. */
  suffix: string;
  setting: string;
  /** Its partitions match the input's. Any other topic has one. */
  matchesInput?: boolean;
  config?: Record<string, string>;
  /** It holds users' text, and is created with the broker's retention unless that is longer than TEXT_RETENTION. */
  holdsText?: boolean;
  /** What the service needs to be allowed. Read and Write each imply Describe. */
  acls: readonly string[];
}

const READ_WRITE = ['Read', 'Write'];
/** DescribeConfigs lets a writer look up the topic's size limit. */
const READ_WRITE_DESCRIBE_CONFIGS = [...READ_WRITE, 'DescribeConfigs'];
const COMPACTED = { 'cleanup.policy': 'compact' };
/** Kafka deletes whole segments. So a record lasts for up to the sum of the two, which is 29 days. */
export const TEXT_RETENTION = { 'retention.ms': String(28 * 86_400_000), 'segment.ms': String(86_400_000) };

export const TOPICS = {
  interactions: {
    suffix: 'interactions',
    setting: 'TOPIC_INTERACTIONS',
    matchesInput: true,
    holdsText: true,
    acls: READ_WRITE_DESCRIBE_CONFIGS,
  },
  reflections: {
    suffix: 'reflections',
    setting: 'TOPIC_REFLECTIONS',
    matchesInput: true,
    holdsText: true,
    acls: READ_WRITE_DESCRIBE_CONFIGS,
  },
  deadLetters: {
    suffix: 'dead-letters',
    setting: 'TOPIC_DEAD_LETTERS',
    matchesInput: true,
    config: TEXT_RETENTION,
    acls: READ_WRITE_DESCRIBE_CONFIGS,
  },
  weeklyMetrics: {
    suffix: 'weekly-metrics',
    setting: 'TOPIC_WEEKLY_METRICS',
    config: COMPACTED,
    acls: READ_WRITE_DESCRIBE_CONFIGS,
  },
  metaReflections: {
    suffix: 'meta-reflections',
    setting: 'TOPIC_META_REFLECTIONS',
    holdsText: true,
    acls: READ_WRITE,
  },
  erasures: { suffix: 'erasures', setting: 'TOPIC_ERASURES', config: COMPACTED, acls: READ_WRITE },
  alerts: { suffix: 'alerts', setting: 'TOPIC_ALERTS', holdsText: true, acls: READ_WRITE },
  feedback: { suffix: 'feedback', setting: 'TOPIC_FEEDBACK', config: TEXT_RETENTION, acls: READ_WRITE },
  sessions: { suffix: 'sessions', setting: 'TOPIC_SESSIONS', holdsText: true, acls: READ_WRITE },
  spans: {
    suffix: 'spans',
    setting: 'TOPIC_SPANS',
    matchesInput: true,
    // Spans are bulky, and are needed only until their traces close. One may be as large as an event.
    config: {
      ...TEXT_RETENTION,
      'retention.ms': String(3 * 86_400_000),
      'max.message.bytes': String(8 * 1024 * 1024),
      // Traces are timed by their records, so one host's wrong clock must not set those times.
      'message.timestamp.type': 'LogAppendTime',
    },
    acls: READ_WRITE_DESCRIBE_CONFIGS,
  },
} as const satisfies Record<string, TopicDefinition>;

export type Topic = keyof typeof TOPICS;
export type TopicSetting = (typeof TOPICS)[Topic]['setting'];
export type TopicNames = Record<Topic, string>;

export const TOPIC_KEYS = Object.keys(TOPICS) as Topic[];
export const DEFAULT_TOPIC_PREFIX = 'ai';

/** The settings that names are made from. */
export type Naming = { TOPIC_PREFIX: string } & Partial<
  Record<TopicSetting | 'TOPIC_OTLP' | 'KAFKA_GROUP_PREFIX' | 'MEMORY_SERVICE_URL', string>
>;

interface GroupDefinition {
  reads: Topic | 'otlp';
  /** The group exists only while this setting is set. */
  needs?: keyof Naming;
}

/** The consumer groups that last, in the order of the flow. Subjects, Sessions, Aggregate and Learn use theirs to elect a leader. */
const GROUPS = {
  split: { reads: 'otlp', needs: 'TOPIC_OTLP' },
  traces: { reads: 'spans' },
  reflect: { reads: 'interactions' },
  record: { reads: 'reflections' },
  feedback: { reads: 'feedback' },
  subjects: { reads: 'weeklyMetrics' },
  sessions: { reads: 'weeklyMetrics' },
  aggregate: { reads: 'weeklyMetrics' },
  learn: { reads: 'metaReflections' },
  memory: { reads: 'reflections', needs: 'MEMORY_SERVICE_URL' },
  redrive: { reads: 'deadLetters' },
} as const satisfies Record<string, GroupDefinition>;

export type Group = keyof typeof GROUPS;

/** The groups that an event passes through on its way to the store, in that order. */
export function groupsOnWayToStore(naming: Naming): Group[] {
  return (['split', 'traces', 'reflect', 'record'] as const).filter((group) => isInUse(naming, group));
}

/** The groups whose lag is reported, and checked for progress. */
export function groupsWithLag(naming: Naming): Group[] {
  return [...groupsOnWayToStore(naming), ...(isInUse(naming, 'memory') ? (['memory'] as const) : [])];
}

/** Groups with a single member and a random id. They commit nothing, so the broker forgets them. */
const TEMPORARY_GROUPS = ['erasures', 'scan'] as const;

export interface GroupSubscription {
  groupId: string;
  topic: string;
}

export function topicDefinition(topic: Topic): TopicDefinition {
  return TOPICS[topic];
}

export function topicName(naming: Naming, topic: Topic): string {
  const { setting, suffix } = TOPICS[topic];
  return naming[setting] ?? `${naming.TOPIC_PREFIX}.${suffix}`;
}

export function topicNames(naming: Naming): TopicNames {
  return Object.fromEntries(TOPIC_KEYS.map((topic) => [topic, topicName(naming, topic)])) as TopicNames;
}

/** Every group id and transactional id starts with this, so one prefixed ACL covers them all. */
export function groupPrefix(naming: Naming): string {
  return `${naming.KAFKA_GROUP_PREFIX ?? naming.TOPIC_PREFIX}.`;
}

export function subscriptionOf(naming: Naming, group: Group): GroupSubscription {
  const { reads } = GROUPS[group];
  const topic = reads === 'otlp' ? (naming.TOPIC_OTLP ?? '') : topicName(naming, reads);
  return { groupId: groupPrefix(naming) + group, topic };
}

export function isInUse(naming: Naming, group: Group): boolean {
  const { needs }: GroupDefinition = GROUPS[group];
  return needs === undefined || naming[needs] !== undefined;
}

/** `await` is the client's, for `awaitResult`. */
export function temporaryGroupId(
  naming: Naming,
  group: (typeof TEMPORARY_GROUPS)[number] | 'await',
  random: string = crypto.randomUUID(),
): string {
  return `${groupPrefix(naming)}${group}.${random}`;
}

/** `rescore` has a group for each job. A job that is started again therefore resumes. */
export function rescoreSubscription(naming: Naming, job: string): GroupSubscription {
  return { groupId: `${groupPrefix(naming)}rescore.${job}`, topic: topicName(naming, 'interactions') };
}

/** Every group that the service and its commands use under these settings. */
export function groupIds(naming: Naming): string[] {
  const lasting = (Object.keys(GROUPS) as Group[]).filter((group) => isInUse(naming, group));
  return [
    ...lasting.map((group) => subscriptionOf(naming, group).groupId),
    ...TEMPORARY_GROUPS.map((group) => temporaryGroupId(naming, group, '<random>')),
    rescoreSubscription(naming, '<hash>').groupId,
  ];
}

/**
 * Each input partition has its own transactional id, so that a new owner of the partition fences the old one.
 * `start` is the id under which a new group's starting offsets are committed.
 */
export function transactionalId({ groupId, topic }: GroupSubscription, partition: number | 'start'): string {
  return `${groupId}.${topic}.${partition}`;
}
