import type { Interaction } from '../../contract/interaction.js';
import type { Result } from '../../contract/result.js';
import { RecentEvents, type Place } from '../recent-events.js';
import { reflect, type ReflectionPolicy } from './reflect.js';
import { skipReason } from '../selection.js';

/** Judges a stream of interactions, from Kafka or a file, and drops a producer's recent duplicates. */
export class Reflector {
  readonly #recent = new RecentEvents();

  constructor(private readonly policy: ReflectionPolicy) {}

  /** Resolves to undefined for a duplicate. `place` is the interaction's position in its topic or file. */
  async reflect(interaction: Interaction, place: Place, signal: AbortSignal): Promise<Result | undefined> {
    if (this.#recent.isCopy(this.#deduplicationKey(interaction), place)) return undefined;
    let result: Result | undefined;
    try {
      return (result = await reflect(interaction, this.policy, signal));
    } finally {
      if (!result || result.type === 'reflection_failed') this.allowRetry(interaction);
    }
  }

  /** Lets the next duplicate of this interaction be judged, because this one got no usable result. */
  allowRetry(interaction: Interaction): void {
    this.#recent.forget(this.#deduplicationKey(interaction));
  }

  /** The deduplication key includes the skip reason, so that a skipped event can be resent and judged. */
  #deduplicationKey(interaction: Interaction): string {
    return JSON.stringify([
      interaction.app,
      interaction.event_id,
      skipReason(interaction, this.policy.selection),
    ]);
  }
}
