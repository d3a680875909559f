import type { Cluster, Extent } from '../kafka/cluster.js';
import { groupId, topicNames } from '../settings/names.js';
import type { Settings } from '../settings/settings.js';

/** Follows the input's present end through both groups, to tell when all that came before it is in the store. */
export class Watermark {
  readonly #stages: { group: string; topic: string; ends?: Map<number, Extent> }[];

  constructor(
    private readonly cluster: Cluster,
    settings: Settings,
  ) {
    const topics = topicNames(settings);
    this.#stages = [
      { group: groupId(settings, 'reflect'), topic: topics.interactions },
      { group: groupId(settings, 'record'), topic: topics.reflections },
    ];
  }

  /** The first call notes the end. */
  async passed(): Promise<boolean> {
    for (const stage of this.#stages) {
      stage.ends ??= await this.cluster.extents(stage.topic);
      if ((await this.cluster.lag(stage.group, stage.topic, stage.ends)) > 0) return false;
    }
    return true;
  }
}
