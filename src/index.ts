export type { KafkaOptions } from './client/options.js';
export { createProducer, type Drop, type Producer, type ProducerOptions } from './client/producer.js';
export { recall, type RecallOptions } from './client/recall.js';
export {
  awaitResult,
  subscribeToResults,
  subscribeToWeeklyMetrics,
  type SubscriberOptions,
  type Subscription,
  type WaitOptions,
} from './client/subscriber.js';
export type { MetaReflection, Recalled, RecalledInsight } from './events/insight.js';
export type { InteractionEvent } from './events/interaction.js';
export type { Result } from './events/result.js';
export type { WeeklyMetrics } from './events/weekly-metrics.js';
