import { clusterOf } from '../app.js';
import type { Feedback } from '../contract/feedback.js';
import { storeFeedback } from '../pipeline/feedback/store-feedback.js';
import { FeedbackTopic } from '../pipeline/feedback/topic.js';
import type { Store } from '../platform/store/store.js';
import type { Invocation } from './invocation.js';

export type Submit = (feedback: readonly Feedback[]) => Promise<void>;

/**
 * Gives `work` a function that publishes feedback if there is a broker, and also writes it to `store` if one is
 * given. A command that reads its own feedback back cannot wait for Record.
 */
export async function withSubmit<T>(
  { settings, log }: Invocation,
  store: Store | undefined,
  work: (submit: Submit) => Promise<T>,
): Promise<T> {
  const cluster = settings.KAFKA_BROKERS && (await clusterOf(settings, log));
  const topic = cluster && new FeedbackTopic(cluster, settings);
  try {
    return await work(async (feedback) => {
      const published = await topic?.publish(feedback);
      if (store) await storeFeedback(store, settings, published ?? feedback);
    });
  } finally {
    await Promise.all([topic?.close(), cluster?.close()]);
  }
}
