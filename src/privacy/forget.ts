import { markWeeksChanged, refreshWeeks, weekStates } from '../figures/refresh.js';
import { removeOrphans, removeWordingsOf } from '../learning/clean-up.js';
import { wordInsights } from '../learning/wording.js';
import { readQuery } from '../store/sql.js';
import type { Store } from '../store/store.js';
import { ALL_TABLES } from '../store/tables.js';

export { erasedAmong } from './erased-users.js';

const WEEKS_OF_USER = readQuery('privacy/weeks-of-user');

export async function finishedErasures(store: Store): Promise<Set<string>> {
  const rows = await store.rows<{ user_hash: string }>('SELECT user_hash FROM erasures WHERE done');
  return new Set(rows.map(({ user_hash }) => user_hash));
}

/** Erases a user from every table and from disk, and corrects the figures. Returns their reflection count. */
export async function erase(store: Store, hash: string): Promise<number> {
  await store.insert('erasures', [{ user_hash: hash, done: 0 }]);
  const weeks = await store.rows<{ week_start: string; events: number }>(WEEKS_OF_USER, { hash });

  await removeWordingsOf(store, hash);
  await deleteRowsOfUser(
    store,
    hash,
    ALL_TABLES.filter(({ writer }) => writer !== 'aggregate'),
  );
  await removeOrphans(store);
  await wordInsights({ store, llm: undefined, signal: new AbortController().signal });

  await markWeeksChanged(
    store,
    weeks.map(({ week_start }) => week_start),
  );
  await refreshWeeks(store, await weekStates(store), []);
  // A refresh writes a row of zeros for a user who has no events left, so the figures are deleted after it.
  await deleteRowsOfUser(
    store,
    hash,
    ALL_TABLES.filter(({ writer }) => writer === 'aggregate'),
  );
  await store.insert('erasures', [{ user_hash: hash, done: 1 }]);
  return weeks.reduce((sum, { events }) => sum + events, 0);
}

async function deleteRowsOfUser(store: Store, hash: string, tables: typeof ALL_TABLES): Promise<void> {
  for (const { name, user } of tables) {
    if (!user) continue;
    const belongsToUser = `${user.where ?? 'true'} AND SHA256(${user.column}) = unhex({hash:String})`;
    await store.mutate(name, 'DELETE', belongsToUser, { hash });
  }
}
