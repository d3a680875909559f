import type { Interaction } from '../contract/interaction.js';
import type { Result } from '../contract/result.js';
import { RecentEvents, type Place } from '../stage/recent-events.js';
import { reflect, type ReflectionPolicy } from './reflect.js';
import { skipReason } from './selection.js';

/** Reflects on a stream of interactions, and drops a producer's recent copies. Kafka and files both go through it. */
export class Reflector {
  readonly #recent = new RecentEvents();

  constructor(private readonly policy: ReflectionPolicy) {}

  /** Resolves to undefined for a copy. `place` is the interaction's position in its topic or file. */
  async reflect(interaction: Interaction, place: Place, signal: AbortSignal): Promise<Result | undefined> {
    if (this.#recent.isCopy(this.#identityOf(interaction), place)) return undefined;
    const result = await reflect(interaction, this.policy, signal);
    if (result.type === 'reflection_failed') this.allowRetry(interaction);
    return result;
  }

  /** The next copy of this interaction will be judged, because this one got no usable result. */
  allowRetry(interaction: Interaction): void {
    this.#recent.forget(this.#identityOf(interaction));
  }

  /** It includes the reason for skipping, so that an event that was skipped can be sent again to be judged. */
  #identityOf(interaction: Interaction): string {
    return JSON.stringify([
      interaction.app,
      interaction.event_id,
      skipReason(interaction, this.policy.selection),
    ]);
  }
}
