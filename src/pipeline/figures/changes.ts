// How writers tell the aggregator what has changed. Each function adds a mark to the week, which raises its revision,
// and lists the changed events. Call them after the rows are written. A materialized view cannot do this job: its
// mark could become visible before the rows, and a refresh would then take the change for done without seeing them.
import { randomBytes } from 'node:crypto';
import { DAY_MS, PANE_MS, type Calendar } from '../../contract/week.js';
import { byGroup } from '../../platform/runtime/groups.js';
import { readQuery } from '../../platform/store/sql.js';
import type { Store } from '../../platform/store/store.js';

const LIST_EVENTS_OF_USER = readQuery('pipeline/figures/sql/list-events-of-user');
const LIST_EVENTS_WITH_SUBJECTS = readQuery('pipeline/figures/sql/list-events-with-subjects');
const NO_EVENTS = { first_day: '2149-01-01', event_ids: [] };

/** Tells the aggregator that these events have new rows. */
export async function markEventsChanged(
  store: Store,
  calendar: Calendar,
  events: readonly { event_id: string; occurred_at: string }[],
): Promise<void> {
  const days = new Map<string, string[]>();
  for (const { event_id, occurred_at } of events) {
    const day = occurred_at.slice(0, 10);
    const ids = days.get(day) ?? [];
    ids.push(event_id);
    days.set(day, ids);
  }
  // A row can replace a copy from any time of the same UTC day, and that day can lie in two weeks.
  const changes = [...days].flatMap(([first_day, event_ids]) =>
    [...new Set([0, DAY_MS - 1].map((time) => calendar.weekOf(Date.parse(first_day) + time)))].map(
      (week_start) => ({ week_start, first_day, event_ids }),
    ),
  );
  await listChanges(store, changes);
}

/** Tells the aggregator that the sessions which ended at these times have changed. */
export function markPanesChanged(store: Store, calendar: Calendar, times: readonly string[]): Promise<void> {
  const panes = [...new Set(times.map((time) => Math.floor(Date.parse(time) / PANE_MS)))];
  const weekOf = (pane = 0): string => calendar.weekOf(pane * PANE_MS);
  return listChanges(
    store,
    byGroup(panes, weekOf).map((ofWeek) => ({ ...NO_EVENTS, week_start: weekOf(ofWeek[0]), panes: ofWeek })),
  );
}

/** Makes the next refresh add up these weeks' panes again, although no event has changed. */
export function markFiguresChanged(store: Store, weeks: readonly string[]): Promise<void> {
  return listChanges(
    store,
    weeks.map((week_start) => ({ ...NO_EVENTS, week_start })),
  );
}

/** Tells the aggregator that an erased user's events no longer count. Their score rows must still exist. */
export async function markUserChanged(store: Store, hash: string): Promise<void> {
  const weeks = await store.rows<{ week_start: string }>(
    'SELECT DISTINCT week_start FROM score_rows WHERE SHA256(user_id) = unhex({hash:String})',
    { hash },
  );
  if (weeks.length === 0) return;
  await raiseRevisions(store, weeks);
  await store.run(LIST_EVENTS_OF_USER, { hash });
}

/** Tells the aggregator of the sessions that were given a subject after the week's revision `since`. */
export async function markSubjectsChanged(store: Store, week: string, since: number): Promise<void> {
  const any = await store.rows(
    "SELECT 1 FROM session_subjects WHERE week_start = {week:Date} AND revision > {since:UInt64} AND subject != '' LIMIT 1",
    { week, since },
  );
  if (any.length === 0) return;
  await raiseRevisions(store, [{ week_start: week }]);
  await store.run(LIST_EVENTS_WITH_SUBJECTS, { week, since });
}

/** Has all of these weeks' panes computed again, from the scores as they are. */
export async function markWeeksChanged(store: Store, weeks: readonly string[]): Promise<void> {
  // The mark is counted as copied. The count is read first, so that it cannot cover anyone else's mark too.
  const copied = await store.rows<{ week_start: string }>(
    'SELECT week_start, max(copied) + 1 AS copied FROM week_states GROUP BY week_start',
  );
  await store.insert(
    'week_changes',
    weeks.map((week_start) => ({ week_start, marks: 1 })),
  );
  await store.insert(
    'week_states',
    copied.filter(({ week_start }) => weeks.includes(week_start)),
  );
}

async function listChanges(
  store: Store,
  changes: readonly { week_start: string; first_day: string; event_ids: string[]; panes?: number[] }[],
): Promise<void> {
  await raiseRevisions(store, changes);
  await store.insert(
    'pending_changes',
    changes.map((change) => ({ ...change, change_id: String(randomBytes(8).readBigUInt64BE()) })),
    ['week_start', 'change_id', 'first_day', 'event_ids', 'panes'],
  );
}

/** The revision rises before the change is listed, so whoever sees the change also sees a revision that counts it. */
function raiseRevisions(store: Store, weeks: readonly { week_start: string }[]): Promise<void> {
  return store.insert(
    'week_changes',
    [...new Set(weeks.map(({ week_start }) => week_start))].map((week_start) => ({
      week_start,
      marks: 1,
      listed: 1,
    })),
  );
}
