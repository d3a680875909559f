import type { Cluster, OffsetRange } from '../kafka/driver/cluster.js';
import type { Settings } from '../settings/settings.js';
import { PIPELINE_GROUPS, subscriptionOf, type GroupSubscription } from '../topology.js';

/** Follows the input's present end through both groups, to tell when all that came before it is in the store. */
export class Watermark {
  readonly #stages: (GroupSubscription & { ends?: Map<number, OffsetRange> })[];

  constructor(
    private readonly cluster: Cluster,
    settings: Settings,
  ) {
    this.#stages = PIPELINE_GROUPS.map((group) => subscriptionOf(settings, group));
  }

  /** The first call notes the end. */
  async passed(): Promise<boolean> {
    for (const stage of this.#stages) {
      stage.ends ??= await this.cluster.offsetRanges(stage.topic);
      if ((await this.cluster.lag(stage.groupId, stage.topic, stage.ends)) > 0) return false;
    }
    return true;
  }
}
