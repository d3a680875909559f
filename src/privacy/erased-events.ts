// Feedback need not name the user whose conversation it is about. So a forgotten user's events are remembered, as
// hashes, and feedback on them is deleted and kept out.
import { eventHash } from '../contract/ids.js';
import { asJsonLists } from '../store/sql.js';
import type { Store } from '../store/store.js';

const FORGOTTEN = '(SELECT toFixedString(unhex(user_hash), 32) FROM erasures)';
/** A ruling outlasts its rater. It names a user only if it is a private edit, which goes with that user. */
const ERASED_FEEDBACK = `((user_id IS NOT NULL AND SHA256(assumeNotNull(user_id)) IN ${FORGOTTEN})
  OR (kind != 'lesson' AND (event_hash IN (SELECT event_hash FROM erased_events) OR (rater != '' AND SHA256(rater) IN ${FORGOTTEN}))))`;

export interface ErasedEvent {
  event_hash: string;
  user_hash: string;
}

/** Feedback may leave out the app, so each event has a second hash without it. */
export function hashesOfEvent(
  user_hash: string,
  { app, event_id }: { app: string; event_id: string },
): ErasedEvent[] {
  return [app, ''].map((named) => ({ user_hash, event_hash: eventHash(named, event_id) }));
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
  const found = await store.rows(`SELECT 1 FROM feedback_rows WHERE ${ERASED_FEEDBACK} LIMIT 1`);
  if (found.length > 0) await store.mutate('feedback_rows', 'DELETE', ERASED_FEEDBACK);
}

export async function erasedEventsAmong(store: Store, hashes: Iterable<string>): Promise<Set<string>> {
  const erased = new Set<string>();
  for (const list of asJsonLists(hashes)) {
    const rows = await store.rows<ErasedEvent>(
      "SELECT event_hash FROM erased_events WHERE event_hash IN (SELECT arrayJoin(JSONExtract({list:String}, 'Array(String)')))",
      { list },
    );
    for (const { event_hash } of rows) erased.add(event_hash);
  }
  return erased;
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
