// Feedback need not name the user whose conversation it is about. So a forgotten user's events are remembered, as
// hashes, and feedback on them is deleted and kept out.
import { eventHashes } from '../contract/ids.js';
import type { Store } from '../platform/store/store.js';

const FORGOTTEN = '(SELECT toFixedString(unhex(user_hash), 32) FROM erasures)';
/** A ruling outlasts its rater. It names a user only if it is a private edit, which goes with that user. */
const ERASED_FEEDBACK = `((user_id IS NOT NULL AND SHA256(assumeNotNull(user_id)) IN ${FORGOTTEN})
  OR (kind != 'lesson' AND (event_hash IN (SELECT event_hash FROM erased_events) OR (rater != '' AND SHA256(rater) IN ${FORGOTTEN}))))`;

export interface ErasedEvent {
  event_hash: string;
  user_hash: string;
}

export function hashesOfEvent(user_hash: string, event: { app: string; event_id: string }): ErasedEvent[] {
  return eventHashes(event).map((event_hash) => ({ user_hash, event_hash }));
}

/** `published` says that the hashes came from the erasures topic. */
export async function eraseEvents(
  store: Store,
  events: readonly ErasedEvent[],
  published = false,
): Promise<void> {
  await store.insert(
    'erased_events',
    events.map((event) => ({ ...event, published: Number(published) })),
  );
  await deleteErasedFeedback(store);
}

/** Deletes the feedback that forgotten users gave, and the feedback on their events. */
export async function deleteErasedFeedback(store: Store): Promise<void> {
  await store.mutateIfAny('feedback_rows', 'DELETE', ERASED_FEEDBACK);
}

/** Hands `publish` the hashes that are not on the erasures topic yet, in lists that each fit in a record. */
export async function publishErasedEvents(
  store: Store,
  publish: (userHash: string, eventHashes: string[]) => Promise<void>,
): Promise<void> {
  for (;;) {
    const rows = await store.rows<ErasedEvent>(
      'SELECT event_hash, user_hash FROM erased_events FINAL WHERE NOT published ORDER BY user_hash LIMIT 10000',
    );
    const [first] = rows;
    if (!first) return;
    const ofUser = rows.filter(({ user_hash }) => user_hash === first.user_hash);
    await publish(
      first.user_hash,
      ofUser.map(({ event_hash }) => event_hash),
    );
    await store.insert(
      'erased_events',
      ofUser.map((event) => ({ ...event, published: 1 })),
    );
  }
}
