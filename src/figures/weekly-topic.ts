import { weeklyKey, type WeeklyMetrics } from '../contract/weekly-metrics.js';
import type { Cluster } from '../kafka/driver/cluster.js';
import { Publisher } from '../kafka/driver/publisher.js';
import { headerText, textHeaders, type InputRecord, type OutputRecord } from '../kafka/driver/records.js';
import type { Encode } from '../stage/serializer.js';
import { publishedAs, rowsToPublish, type Published } from './publication.js';

/**
 * Publishes weekly figures. What was already published is read back from the topic itself, so a crash or a
 * new leader neither repeats nor skips a row.
 */
export class WeeklyTopic {
  readonly #published = new Map<string, Published>();
  readonly #publisher: Publisher;

  constructor(
    private readonly cluster: Cluster,
    private readonly topic: string,
    private readonly encode: Encode,
    private readonly storeId: string,
  ) {
    this.#publisher = new Publisher(cluster.connection);
  }

  /** Tracks a published record. Must be called with every record of the topic. */
  track(record: InputRecord): void {
    this.#published.set(String(record.key), {
      storeId: headerText(record, 'afterthought.store') ?? '',
      computedAt: headerText(record, 'afterthought.computed_at') ?? '',
      events: Number(headerText(record, 'afterthought.events')),
    });
  }

  async publish(rows: readonly WeeklyMetrics[]): Promise<void> {
    const records: OutputRecord[] = [];
    for (const row of rowsToPublish(rows, this.#published, this.storeId)) {
      const { storeId, computedAt, events } = publishedAs(row, this.storeId);
      const headers = textHeaders({
        'afterthought.store': storeId,
        'afterthought.computed_at': computedAt,
        'afterthought.events': events,
      });
      records.push({
        topic: this.topic,
        key: Buffer.from(weeklyKey(row)),
        value: await this.encode(row),
        headers,
      });
    }
    if (records.length === 0) return;
    await this.#publisher.send(this.topic, records, await this.cluster.maxRecordBytes(this.topic));
  }

  close(): Promise<void> {
    return this.#publisher.close();
  }
}
