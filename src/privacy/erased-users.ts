import { userHash } from '../contract/ids.js';
import { asJsonLists } from '../store/sql.js';
import type { Store } from '../store/store.js';

export async function anyoneIsErased(store: Store): Promise<boolean> {
  return (await store.rows('SELECT 1 FROM erasures LIMIT 1')).length > 0;
}

/** The hashes whose erasure has begun or finished. */
export async function erasedAmong(store: Store, hashes: Iterable<string>): Promise<Set<string>> {
  const erased = new Set<string>();
  if (!(await anyoneIsErased(store))) return erased;
  for (const list of asJsonLists(hashes)) {
    const rows = await store.rows<{ user_hash: string }>(
      "SELECT user_hash FROM erasures WHERE user_hash IN (SELECT arrayJoin(JSONExtract({list:String}, 'Array(String)')))",
      { list },
    );
    for (const { user_hash } of rows) erased.add(user_hash);
  }
  return erased;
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
 * The check before the write means that a row can remain only if we crash between the write and the second check.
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
