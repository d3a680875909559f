import { dropDamagedParts } from '../../platform/store/damage.js';
import { readQuery } from '../../platform/store/sql.js';
import type { Store } from '../../platform/store/store.js';
import { ALL_TABLES } from '../../platform/store/tables.js';
import { anyoneIsErased, eraseEvents, hashesOfEvent } from '../erased.js';
import { markUserChanged } from '../figures/changes.js';
import { refreshWeeks, weekStates } from '../figures/refresh.js';
import { deleteReplacedFigures } from '../figures/user-figures.js';
import { removeOrphans, removeWordingsOf } from '../learning/clean-up.js';
import { wordInsights } from '../learning/wording.js';
import { markSessionsOfUserChanged } from '../sessions/stored.js';
import { removeNamesOf } from '../subjects/names.js';

const ERASED_VALUE = '[erased]';
const SLICE_VALUES_NOBODY_HAS = readQuery('pipeline/erasure/slice-values-nobody-has');
const CAUSES_OF_ERASED_USERS = readQuery('pipeline/erasure/causes-of-erased-users');

/** Erases a user from every table and from disk, and corrects the figures. Returns their reflection count. */
export async function erase(store: Store, hash: string): Promise<number> {
  await store.insert('erasures', [{ user_hash: hash, done: 0 }]);
  await dropDamagedParts(store);
  const { events } = await store.row<{ events: number }>(
    `SELECT uniqExact(week_start, reflection_id) AS events FROM reflection_rows
     WHERE SHA256(user_id) = unhex({hash:String})`,
    { hash },
  );

  const stored = await store.rows<{ app: string; event_id: string; session_id: string | null }>(
    `SELECT app, event_id, NULL AS session_id FROM event_times WHERE SHA256(user_id) = unhex({hash:String})
     UNION DISTINCT SELECT app, event_id, session_id FROM reflection_rows WHERE SHA256(user_id) = unhex({hash:String}) AND session_id IS NOT NULL`,
    { hash },
  );
  await eraseEvents(
    store,
    stored.flatMap((event) => hashesOfEvent(hash, event)),
  );
  await removeWordingsOf(store, hash);
  await removeNamesOf(store, hash);
  await markSessionsOfUserChanged(store, hash);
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
  await sweepErased(store);
  await eraseCauses(store);
  await store.insert('erasures', [{ user_hash: hash, done: 1 }]);
  return events;
}

/** Deletes what another job wrote from a user's data while that user was being erased, or what an earlier release left. */
export async function sweepErased(store: Store): Promise<void> {
  if (!(await anyoneIsErased(store))) return;
  const isErased = (hash: string): string => `${hash} IN (SELECT user_hash FROM erasures)`;
  await store.mutateIfAny(
    'insight_wordings',
    'DELETE',
    `arrayExists(hash -> ${isErased('hash')}, user_hashes)`,
  );
  for (const { name, writer, user, users } of ALL_TABLES)
    if (['learn', 'subjects', 'sessions'].includes(writer) && user)
      await store.mutateIfAny(
        name,
        'DELETE',
        `arrayExists(id -> ${isErased('lower(hex(SHA256(id)))')}, ${users ?? `[${user.column}]`})`,
      );

  // A tag's or a version's value can identify a user, and an alert names the values of its slice.
  const gone = await store.rows<{ app: string; value: string }>(SLICE_VALUES_NOBODY_HAS, {
    erased: ERASED_VALUE,
  });
  const scrubbed = (slice: string): string =>
    `mapApply((name, value) -> (name, if(name != 'model' AND value = {value:String}, {erased:String}, value)), ${slice})`;
  for (const found of gone) {
    const parameters = { ...found, erased: ERASED_VALUE };
    const change = `UPDATE slice = ${scrubbed('slice')}, baseline_slice = ${scrubbed('baseline_slice')}`;
    await store.mutate('alert_rows', change, 'app = {app:String}', parameters);
    await store.mutateIfAny(
      'alert_states',
      `UPDATE successors = arrayMap(one -> ${scrubbed('one')}, successors)`,
      'notEmpty(successors) AND alert_id IN (SELECT alert_id FROM alert_rows WHERE app = {app:String})',
      parameters,
    );
  }
}

/** A document's id can identify a user, so an alert stops naming one that only erased users had. */
async function eraseCauses(store: Store): Promise<void> {
  if ((await store.rows('SELECT 1 FROM alert_rows WHERE notEmpty(causes) LIMIT 1')).length === 0) return;
  for (const { name } of await store.rows<{ name: string }>(CAUSES_OF_ERASED_USERS, { erased: ERASED_VALUE }))
    await store.mutate(
      'alert_rows',
      'UPDATE causes = arrayMap(one -> (one.1, if(one.2 = {name:String}, {erased:String}, one.2), one.3, one.4), causes)',
      'arrayExists(one -> one.2 = {name:String}, causes)',
      { name, erased: ERASED_VALUE },
    );
}

async function deleteRowsOfUser(store: Store, hash: string, tables: typeof ALL_TABLES): Promise<void> {
  for (const { name, user, users } of tables) {
    if (!user) continue;
    const belongsToUser = `${user.where ?? 'true'} AND arrayExists(id -> SHA256(id) = unhex({hash:String}), ${users ?? `[${user.column}]`})`;
    await store.mutate(name, 'DELETE', belongsToUser, { hash });
  }
}
