import { eventHashes, userHash } from '../../contract/ids.js';
import type { Interaction } from '../../contract/interaction.js';
import { retryUntilAvailable, type Stoppable } from '../../platform/runtime/runtime.js';
import type { StageContext } from '../context.js';
import { followErasures, publishErasure } from '../erasures.js';

/** Keeps the events of forgotten users out of Reflect. */
export interface ForgottenUsers extends Stoppable {
  has(userId: string): boolean;
  /** Runs `work`, and abandons it if the user is forgotten before it ends. It may wait long for a judge that is down. */
  unlessForgotten<T>(
    userId: string,
    signal: AbortSignal,
    work: (signal: AbortSignal) => Promise<T>,
  ): Promise<T | 'forgotten'>;
  /** Publishes the event's hashes, so that the store refuses feedback on it. */
  eraseEvent(interaction: Interaction, signal: AbortSignal): Promise<void>;
}

export async function followForgottenUsers(
  context: Pick<StageContext, 'settings' | 'cluster' | 'runtime' | 'signal'>,
): Promise<ForgottenUsers> {
  const running = new Map<AbortController, string>();
  const erasures = await followErasures(context, {
    user(hash) {
      for (const [call, userId] of running) if (userHash(userId) === hash) call.abort();
    },
  });
  const has = (userId: string): boolean => erasures.hashes.size > 0 && erasures.hashes.has(userHash(userId));
  return {
    has,
    async unlessForgotten(userId, signal, work) {
      if (has(userId)) return 'forgotten';
      const call = new AbortController();
      const abort = (): void => call.abort();
      signal.addEventListener('abort', abort);
      running.set(call, userId);
      try {
        signal.throwIfAborted();
        const outcome = await work(call.signal);
        return has(userId) ? 'forgotten' : outcome;
      } catch (error) {
        if (signal.aborted || !has(userId)) throw error;
        return 'forgotten';
      } finally {
        running.delete(call);
        signal.removeEventListener('abort', abort);
      }
    },
    eraseEvent: (interaction, signal) =>
      retryUntilAvailable('erasures topic', context.runtime, signal, () =>
        publishErasure(context, userHash(interaction.user_id), eventHashes(interaction)),
      ),
    stop: () => erasures.stop(),
  };
}
