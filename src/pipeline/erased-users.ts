import { userHash } from '../contract/ids.js';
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
