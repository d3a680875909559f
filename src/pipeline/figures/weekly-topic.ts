import { weeklyKey, type WeeklyMetrics } from '../../contract/weekly-metrics.js';
import type { Cluster } from '../../platform/kafka/driver/cluster.js';
import { Publisher } from '../../platform/kafka/driver/publisher.js';
import {
  headerText,
  textHeaders,
  type InputRecord,
  type OutputRecord,
} from '../../platform/kafka/driver/records.js';
import type { Store } from '../../platform/store/store.js';
import { erasureCounts } from '../erased.js';
import type { Encode } from '../serializer.js';
import { readPublishable } from './weekly.js';

/** Describes the latest record published under one key of the weekly topic. */
interface Published {
  storeId: string;
  computedAt: string;
  events: number;
  /** How many users the store had finished erasing by then. */
  erasures: number;
}

const eventsOf = (row: WeeklyMetrics): number => row.completed + row.failed + row.skipped;

/**
 * Picks the rows that are missing or out of date on the topic. A store that was rebuilt or restored may have only
 * part of a week, because it is still catching up or the results have expired. So a week is never published with
 * fewer events than before, unless this store has since begun to erase a user.
 */
export function rowsToPublish(
  rows: readonly WeeklyMetrics[],
  topic: ReadonlyMap<string, Published>,
  { storeId, erasures }: Pick<Published, 'storeId' | 'erasures'>,
): WeeklyMetrics[] {
  const weekAndJudge = (row: WeeklyMetrics): string => row.week_start + row.judge;
  const partial = new Set<string>();
  for (const row of rows) {
    const published = row.scope === 'overall' ? topic.get(weeklyKey(row)) : undefined;
    if (!published || published.events <= eventsOf(row)) continue;
    if (published.storeId !== storeId || published.erasures >= erasures) partial.add(weekAndJudge(row));
  }
  return rows.filter((row) => {
    const published = topic.get(weeklyKey(row));
    return (
      !partial.has(weekAndJudge(row)) &&
      (published?.storeId !== storeId || published.computedAt < row.computed_at)
    );
  });
}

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
      erasures: Number(headerText(record, 'afterthought.erasures') ?? 0),
    });
  }

  async publishWeek(store: Store, week: string): Promise<void> {
    // The rows show every erasure that had finished before they were read, and none that began afterwards.
    const { finished } = await erasureCounts(store);
    const rows = await readPublishable(store, week);
    const { begun } = await erasureCounts(store);
    const records: OutputRecord[] = [];
    for (const row of rowsToPublish(rows, this.#published, { storeId: this.storeId, erasures: begun })) {
      const headers = textHeaders({
        'afterthought.store': this.storeId,
        'afterthought.computed_at': row.computed_at,
        'afterthought.events': eventsOf(row),
        'afterthought.erasures': finished,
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
