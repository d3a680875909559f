import { eraseEvents, publishErasedEvents, type ErasedEvent } from '../privacy/erased-events.js';
import { erase, finishedErasures } from '../privacy/forget.js';
import { retryUntilAvailable, supervise, type Stoppable } from '../runtime/runtime.js';
import type { StageContext } from '../stage/context.js';
import { followErasures, publishErasure } from '../stage/erasures.js';
import type { Store } from '../store/store.js';

export interface Erasing extends Stoppable {
  /** Resolves once every erasure that has been read so far is applied. */
  applied(): Promise<void>;
  /** Publishes the hashes of the events that the store has erased since the last call. */
  publishEvents(): void;
}

/** Applies the erasures topic to the store. Resolves once the whole topic has been read. */
export async function startErasing(context: StageContext, store: Store): Promise<Erasing> {
  const { runtime, signal } = context;
  const finished = await retryUntilAvailable('record', runtime, signal, () => finishedErasures(store));
  let queue = Promise.resolve();
  function enqueue(work: () => Promise<unknown>): void {
    const earlier = queue;
    queue = supervise(runtime, signal, async () => {
      await earlier;
      await retryUntilAvailable('erasure', runtime, signal, work);
    });
  }
  const publishEvents = (): void =>
    enqueue(() => publishErasedEvents(store, (user, events) => publishErasure(context, user, events)));

  // Lists that arrive together, as they do at a start, are stored with one insert.
  let waiting: ErasedEvent[] = [];
  async function storeWaiting(): Promise<void> {
    const events = [...waiting];
    await eraseEvents(store, events, true);
    waiting = waiting.slice(events.length);
    if (waiting.length > 0) await storeWaiting();
  }

  const erasures = await followErasures(context, {
    user(hash) {
      if (finished.has(hash)) return;
      enqueue(() => erase(store, hash));
      publishEvents();
    },
    events(user_hash, hashes) {
      if (waiting.length === 0) enqueue(storeWaiting);
      for (const event_hash of hashes) waiting.push({ user_hash, event_hash });
    },
  });
  return { applied: () => queue, publishEvents, stop: () => erasures.stop() };
}
