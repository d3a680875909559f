import type { Feedback } from '../../contract/feedback.js';
import type { Published } from '../../contract/result.js';
import type { Cluster } from '../../platform/kafka/driver/cluster.js';
import type { Settings } from '../../platform/settings/settings.js';
import { feedbackRecord } from '../ingest/feedback.js';
import { TopicWriter } from '../topic-writer.js';
import { masked } from './store-feedback.js';

/** Publishes feedback for the service and the commands. Comments are masked first. */
export class FeedbackTopic extends TopicWriter {
  constructor(cluster: Cluster, settings: Settings) {
    super(cluster, settings, 'feedback');
  }

  /** Resolves once the broker has it. */
  async publish(given: readonly Feedback[], signal?: AbortSignal): Promise<Published<Feedback>[]> {
    await this.write(
      given.map((one) => feedbackRecord(this.topic, masked(one, this.settings))),
      signal,
    );
    return given.map((one) => ({ ...one, published_at: Date.now() }));
  }
}
