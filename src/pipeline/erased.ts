import { eventHashes, userHash } from '../contract/ids.js';
import type { Result } from '../contract/result.js';
import type { Store } from '../platform/store/store.js';

export async function anyoneIsErased(store: Store): Promise<boolean> {
  return (await store.rows('SELECT 1 FROM erasures LIMIT 1')).length > 0;
}

/** The hash of every user whose erasure has begun, and how far it has come. */
export async function readErasures(store: Store): Promise<Map<string, 'begun' | 'finished'>> {
  const rows = await store.rows<{ user_hash: string; done: number }>(
    'SELECT user_hash, done FROM erasures FINAL',
  );
  return new Map(rows.map(({ user_hash, done }) => [user_hash, done ? 'finished' : 'begun']));
}

export function erasureCounts(store: Store): Promise<{ begun: number; finished: number }> {
  return store.row('SELECT count() AS begun, countIf(done) AS finished FROM erasures FINAL');
}

/** The hashes whose erasure has begun or finished. */
export async function erasedAmong(store: Store, hashes: Iterable<string>): Promise<Set<string>> {
  return (await anyoneIsErased(store)) ? store.among('erasures', 'user_hash', hashes) : new Set();
}

/** Something that was made from the data of these users. */
interface FromUsers {
  users: readonly string[];
}

export async function withoutErased<T extends FromUsers>(store: Store, items: readonly T[]): Promise<T[]> {
  const erased = await erasedAmong(store, new Set(items.flatMap(({ users }) => users.map(userHash))));
  return items.filter(({ users }) => !users.some((user) => erased.has(userHash(user))));
}

/**
 * Writes the items whose users are not erased, and returns whether that was all of them.
 *
 * Another process may erase a user at any moment. It records the erasure first and deletes afterwards, and we
 * write first and look for an erasure afterwards. So either it deletes our rows, or we see it and `undo` them.
 * If we crash between the write and the second check, the retention job's sweep deletes the rows.
 */
export async function writeUnlessErased<T extends FromUsers>(
  store: Store,
  items: readonly T[],
  write: (items: T[]) => Promise<void>,
  undo: (items: T[]) => Promise<void>,
): Promise<boolean> {
  if (items.length === 0) return true;
  const written = await withoutErased(store, items);
  if (written.length > 0) await write(written);
  const kept = new Set(await withoutErased(store, written));
  if (kept.size < written.length) await undo(written.filter((item) => !kept.has(item)));
  return kept.size === items.length;
}

// Feedback need not name the user whose conversation it is about. So a forgotten user's events are remembered, as
// hashes, and feedback on them is deleted and kept out.

const FORGOTTEN = '(SELECT toFixedString(unhex(user_hash), 32) FROM erasures)';
/** A ruling outlasts its rater. It names a user only if it is a private edit, which goes with that user. */
const ERASED_FEEDBACK = `((user_id IS NOT NULL AND SHA256(assumeNotNull(user_id)) IN ${FORGOTTEN})
  OR (kind != 'lesson' AND (event_hash IN (SELECT event_hash FROM erased_events) OR (rater != '' AND SHA256(rater) IN ${FORGOTTEN}))))`;

export interface ErasedEvent {
  event_hash: string;
  user_hash: string;
}

export function hashesOfEvent(
  user_hash: string,
  event: Pick<Result, 'app' | 'event_id' | 'session_id'>,
): ErasedEvent[] {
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
