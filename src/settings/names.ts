import type { Settings } from './settings.js';

export type Topics = Record<
  | 'interactions'
  | 'reflections'
  | 'deadLetters'
  | 'weeklyMetrics'
  | 'metaReflections'
  | 'erasures'
  | 'alerts',
  string
>;

export function topicNames(settings: Settings): Topics {
  const prefix = settings.TOPIC_PREFIX;
  return {
    interactions: settings.TOPIC_INTERACTIONS ?? `${prefix}.interactions`,
    reflections: settings.TOPIC_REFLECTIONS ?? `${prefix}.reflections`,
    deadLetters: settings.TOPIC_DEAD_LETTERS ?? `${prefix}.dead-letters`,
    weeklyMetrics: settings.TOPIC_WEEKLY_METRICS ?? `${prefix}.weekly-metrics`,
    metaReflections: settings.TOPIC_META_REFLECTIONS ?? `${prefix}.meta-reflections`,
    erasures: settings.TOPIC_ERASURES ?? `${prefix}.erasures`,
    alerts: settings.TOPIC_ALERTS ?? `${prefix}.alerts`,
  };
}

export function groupId(settings: Settings, role: string): string {
  return `${settings.KAFKA_GROUP_PREFIX ?? settings.TOPIC_PREFIX}.${role}`;
}
