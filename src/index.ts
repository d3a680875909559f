export type { KafkaOptions } from './client/options.js';
export { createProducer, type Drop, type Producer, type ProducerOptions } from './client/producer.js';
export { recall, tryRecall, type RecallOptions } from './client/recall.js';
export {
  awaitResult,
  subscribeToResults,
  subscribeToSessions,
  subscribeToWeeklyMetrics,
  type SubscriberOptions,
  type Subscription,
  type WaitOptions,
} from './client/subscriber.js';
export type { FeedbackEvent } from './contract/feedback.js';
export type { Recalled, RecalledInsight } from './contract/insight.js';
export type { InteractionEvent } from './contract/interaction.js';
export type { MetaReflection } from './contract/meta-reflection.js';
export type { Result } from './contract/result.js';
export type { SessionVerdict } from './contract/session.js';
export type { WeeklyMetrics } from './contract/weekly-metrics.js';
