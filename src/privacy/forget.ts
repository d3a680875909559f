import { markUserChanged } from '../figures/changes.js';
import { refreshWeeks, weekStates } from '../figures/refresh.js';
import { deleteReplacedFigures } from '../figures/user-figures.js';
import { removeOrphans, removeWordingsOf } from '../learning/clean-up.js';
import { wordInsights } from '../learning/wording.js';
import type { Store } from '../store/store.js';
import { ALL_TABLES } from '../store/tables.js';
import { eraseEvents, hashesOfEvent } from './erased-events.js';

export async function finishedErasures(store: Store): Promise<Set<string>> {
  const rows = await store.rows<{ user_hash: string }>('SELECT user_hash FROM erasures WHERE done');
  return new Set(rows.map(({ user_hash }) => user_hash));
}

/** Erases a user from every table and from disk, and corrects the figures. Returns their reflection count. */
export async function erase(store: Store, hash: string): Promise<number> {
  await store.insert('erasures', [{ user_hash: hash, done: 0 }]);
  const { events } = await store.row<{ events: number }>(
    `SELECT uniqExact(week_start, reflection_id) AS events FROM reflection_rows
     WHERE SHA256(user_id) = unhex({hash:String})`,
    { hash },
  );

  const stored = await store.rows<{ app: string; event_id: string }>(
    'SELECT DISTINCT app, event_id FROM event_times WHERE SHA256(user_id) = unhex({hash:String})',
    { hash },
  );
  await eraseEvents(
    store,
    stored.flatMap((event) => hashesOfEvent(hash, event)),
  );
  await removeWordingsOf(store, hash);
  await deleteRowsOfUser(
    store,
    hash,
    ALL_TABLES.filter(({ feedsFigures }) => !feedsFigures),
  );
  await removeOrphans(store);
  await wordInsights({ store, llm: undefined, signal: new AbortController().signal });

  // Panes leave out the rows of erased users, so the figures are right before those rows are deleted.
  await markUserChanged(store, hash);
  await refreshWeeks(store, await weekStates(store), []);
  await deleteReplacedFigures(store);
  await deleteRowsOfUser(
    store,
    hash,
    ALL_TABLES.filter(({ feedsFigures }) => feedsFigures),
  );
  await store.insert('erasures', [{ user_hash: hash, done: 1 }]);
  return events;
}

async function deleteRowsOfUser(store: Store, hash: string, tables: typeof ALL_TABLES): Promise<void> {
  for (const { name, user } of tables) {
    if (!user) continue;
    const belongsToUser = `${user.where ?? 'true'} AND SHA256(${user.column}) = unhex({hash:String})`;
    await store.mutate(name, 'DELETE', belongsToUser, { hash });
  }
}
