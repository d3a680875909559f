import { retryUntilAvailable, supervise, type Stoppable } from '../../platform/runtime/runtime.js';
import type { Store } from '../../platform/store/store.js';
import type { StageContext } from '../context.js';
import { eraseEvents, publishErasedEvents, readErasures, type ErasedEvent } from '../erased.js';
import { erase } from '../erasure/forget.js';
import { followErasures, publishErasure } from '../erasures.js';

export interface Erasing extends Stoppable {
  /** Resolves once every erasure that has been read so far is applied. */
  applied(): Promise<void>;
  /** Publishes the erased users and events that only the store knows of. */
  publish(): void;
}

/** Applies the erasures topic to the store. Resolves once the whole topic has been read. */
export async function startErasing(context: StageContext, store: Store): Promise<Erasing> {
  const { runtime, signal } = context;
  const known = await retryUntilAvailable('record', runtime, signal, () => readErasures(store));
  let queue = Promise.resolve();
  function enqueue(work: () => Promise<unknown>): void {
    const earlier = queue;
    queue = supervise(runtime, signal, async () => {
      await earlier;
      await retryUntilAvailable('erasure', runtime, signal, work);
    });
  }
  const publishEvents = (): Promise<void> =>
    publishErasedEvents(store, (user, events) => publishErasure(context, user, events));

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
      if (known.get(hash) === 'finished') return;
      enqueue(() => erase(store, hash).then(publishEvents));
    },
    events(user_hash, hashes) {
      if (waiting.length === 0) enqueue(storeWaiting);
      for (const event_hash of hashes) waiting.push({ user_hash, event_hash });
    },
  });
  // Reflect knows only the topic, and `forget` may have run without a broker, or stopped before it published.
  const publish = (): void =>
    enqueue(async () => {
      for (const hash of (await readErasures(store)).keys())
        if (!erasures.hashes.has(hash)) await publishErasure(context, hash);
      await publishEvents();
    });
  publish();
  return { applied: () => queue, publish, stop: () => erasures.stop() };
}
