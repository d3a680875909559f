import { subscriptionOf } from '../topology.js';
import type { StageContext } from './context.js';
import { Watermark } from './watermark.js';

/**
 * A watermark that has passed only once the results are in this store. After a rebuild, Record's group shows
 * no lag at first, because its offsets are those that it committed for the previous store.
 */
export class StoreWatermark {
  readonly #watermark: Watermark;

  constructor(
    private readonly context: Pick<StageContext, 'cluster' | 'settings'>,
    private readonly storeId: string,
  ) {
    this.#watermark = new Watermark(context.cluster, context.settings);
  }

  async passed(): Promise<boolean> {
    return (await this.#offsetsBelongToStore()) && this.#watermark.passed();
  }

  async #offsetsBelongToStore(): Promise<boolean> {
    const { cluster, settings } = this.context;
    const { groupId, topic } = subscriptionOf(settings, 'record');
    const committed = await cluster.committed(groupId, topic);
    const marker = `store:${this.storeId}`;
    // Record commits nothing for a partition whose records have all expired.
    return [...(await cluster.offsetRanges(topic))].every(
      ([partition, { low, high }]) =>
        low >= high || (committed.get(partition)?.metadata ?? marker) === marker,
    );
  }
}
