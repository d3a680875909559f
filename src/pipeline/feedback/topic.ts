import type { Feedback } from '../../contract/feedback.js';
import type { Published } from '../../contract/result.js';
import type { Cluster } from '../../platform/kafka/driver/cluster.js';
import { Publisher } from '../../platform/kafka/driver/publisher.js';
import { messageOf } from '../../platform/runtime/errors.js';
import type { Settings } from '../../platform/settings/settings.js';
import { topicName } from '../../topology.js';
import { feedbackRecord } from '../ingest/feedback.js';
import { requireTopic } from '../topics.js';
import { masked } from './store-feedback.js';

const BATCH_BYTES = 500_000;

export function describeMissingTopic(settings: Settings, cause: string): string {
  return (
    `The feedback topic cannot be used: ${cause.replace(/\.?$/, '.')} Feedback needs the topic ` +
    `${topicName(settings, 'feedback')}, and Read and Write on it. ` +
    '`afterthought topics --plan` lists everything to create.'
  );
}

/** Publishes feedback for the service and the commands. Comments are masked first. */
export class FeedbackTopic {
  readonly #publisher: Publisher;
  #exists = false;
  #sending: Promise<unknown> = Promise.resolve();
  #next: { feedback: Feedback[]; sent: Promise<void> } | undefined;

  constructor(
    private readonly cluster: Cluster,
    private readonly settings: Settings,
  ) {
    this.#publisher = new Publisher(cluster.connection);
  }

  /** Resolves once the broker has it. Calls that are made during one send share the next. */
  async publish(given: readonly Feedback[]): Promise<Published<Feedback>[]> {
    if (!this.#next) {
      const feedback: Feedback[] = [];
      const sent = this.#sending.then(() => {
        this.#next = undefined;
        return this.#send(feedback);
      });
      this.#next = { feedback, sent };
      this.#sending = sent.catch(() => undefined);
    }
    for (const one of given) this.#next.feedback.push(masked(one, this.settings));
    await this.#next.sent;
    return given.map((one) => ({ ...one, published_at: Date.now() }));
  }

  close(): Promise<void> {
    return this.#publisher.close();
  }

  async #send(feedback: readonly Feedback[]): Promise<void> {
    const topic = topicName(this.settings, 'feedback');
    try {
      if (!this.#exists) await requireTopic(this.cluster, this.settings, 'feedback');
      this.#exists = true;
      await this.#publisher.send(
        topic,
        feedback.map((one) => feedbackRecord(topic, one)),
        BATCH_BYTES,
      );
    } catch (error) {
      throw new Error(describeMissingTopic(this.settings, messageOf(error)), { cause: error });
    }
  }
}
