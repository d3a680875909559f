import type { Feedback } from '../contract/feedback.js';
import { feedbackRecord } from '../ingest/feedback.js';
import type { Cluster } from '../kafka/driver/cluster.js';
import { Publisher } from '../kafka/driver/publisher.js';
import { messageOf } from '../runtime/errors.js';
import type { Settings } from '../settings/settings.js';
import { requireTopic } from '../stage/topics.js';
import { topicName } from '../topology.js';
import { masked } from './store-feedback.js';

const BATCH_BYTES = 500_000;

export function describeMissingTopic(settings: Settings, cause: string): string {
  return (
    `The feedback topic cannot be used: ${cause.replace(/\.?$/, '.')} Feedback needs the topic ` +
    `${topicName(settings, 'feedback')} with retention.ms=-1, and Read and Write on it. ` +
    '`afterthought topics --plan` lists everything to create.'
  );
}

/** Publishes feedback for the service and the commands. The topic keeps it for ever, so comments are masked first. */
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
  publish(given: readonly Feedback[]): Promise<void> {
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
    return this.#next.sent;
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
