import type { Cluster, OffsetRange } from '../kafka/driver/cluster.js';
import type { Settings } from '../settings/settings.js';
import { groupsOnWayToStore, subscriptionOf, type GroupSubscription } from '../topology.js';

/** Tells when everything that is now in the input topics has passed through every stage into the store. */
export class Watermark {
  readonly #stages: (GroupSubscription & { ends?: Map<number, OffsetRange> })[];

  constructor(
    private readonly cluster: Cluster,
    settings: Settings,
  ) {
    this.#stages = groupsOnWayToStore(settings).map((group) => subscriptionOf(settings, group));
  }

  /**
   * The first call records the input's end offsets. A later topic's are recorded once the stage before is
   * done.
   */
  async passed(): Promise<boolean> {
    for (const stage of this.#stages) {
      stage.ends ??= await this.cluster.offsetRanges(stage.topic);
      if ((await this.cluster.lag(stage.groupId, stage.topic, stage.ends)) > 0) return false;
    }
    return true;
  }
}
