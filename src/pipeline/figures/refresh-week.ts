// Brings one week's panes and figures up to date. Any number of processes may do so at once, and any of them may
// stop at any point: every step can be repeated, and the week stays stale until the last one.
import { addDays } from '../../contract/week.js';
import { readQuery } from '../../platform/store/sql.js';
import type { Store } from '../../platform/store/store.js';
import { markFiguresChanged } from './changes.js';

const PENDING_CHANGES = readQuery('pipeline/figures/sql/pending-changes');
const WEEK_PROGRESS = readQuery('pipeline/figures/sql/week-progress');
const COPY_SCORES = readQuery('pipeline/figures/sql/copy-scores');
const CHANGED_PANES = readQuery('pipeline/figures/sql/changed-panes');
const COMPUTE_PANES = readQuery('pipeline/figures/sql/compute-panes');
const WEEK_FINGERPRINT = readQuery('pipeline/figures/sql/week-fingerprint');
const ADD_UP_PANES = readQuery('pipeline/figures/sql/add-up-panes');

/** Changes are worked off in rounds, because a round's ids must fit in one query parameter. */
const CHANGES_AT_ONCE = 2000;
/** A statement computes as many panes as hold about this many rows, which bounds its memory. */
const ROWS_AT_ONCE = 100_000;
const PANES_IN_DAY = 96;

interface Change {
  id: string;
  first_day: string;
}

/**
 * Whoever changes a week's rows adds a mark to it in `week_changes`. A mark is "listed" if `pending_changes` names the
 * events that changed, so that only their panes are computed again. An "unlisted" mark, as after an upgrade or a repair,
 * says that anything may have changed. The week's scores are then copied again, and all its panes are rebuilt.
 */
interface Progress {
  /** The number of all the week's marks. Of two versions of a pane, the one computed at the higher revision is kept. */
  revision: number;
  /** The unlisted marks plus the tags that have too many values. A pane from a lower generation is out of date. */
  generation: number;
  /** The number of unlisted marks now. */
  unlisted: number;
  /** That number when the scores were last copied. */
  copied: number;
  /** That number when the panes were last rebuilt. */
  rebuilt: number;
  /** The most rows that one UTC day of the week has. */
  busiest_day: number;
}

/** What a week's figures are added up from. */
interface Inputs {
  /** It changes whenever a pane does, or the week closes. */
  fingerprint: string;
  closed: number;
  /** The first pane that may be newer than the stored figures. Earlier days need not be added up again. */
  since_pane: number;
}

interface Week {
  week: string;
  zone: string;
}

export async function refreshWeek(store: Store, { week, zone }: Week, closing: boolean): Promise<void> {
  // If we stop after closing the week, this change makes the next refresh write `closed` into its figures.
  if (closing) await markFiguresChanged(store, [week]);
  for (;;) {
    // The changes are read before the revision, and the rows after it. So a pane with a higher revision has
    // seen every change that one with a lower revision has, and ClickHouse keeps the higher one.
    const changes = await store.rows<Change>(PENDING_CHANGES, { week, limit: CHANGES_AT_ONCE });
    const progress = await copyScoresIfNeeded(store, week);
    await computeChangedPanes(store, { week, zone }, changes, progress);

    const isLast = changes.length < CHANGES_AT_ONCE;
    if (isLast) {
      if (closing) await store.insert('week_states', [{ week_start: week, closed: 1 }]);
      await addUpPanes(store, { week, zone });
      await store.run(
        `INSERT INTO week_states (week_start, revision, rebuilt, refreshed_at)
         SELECT {week:Date}, {revision:UInt64}, {unlisted:UInt64}, now64(6)`,
        { week, revision: progress.revision, unlisted: progress.unlisted },
      );
    }
    // Before the last round, one change stays pending, so that the week is stale until its figures are written.
    await store.insert(
      'pending_changes',
      changes.slice(isLast ? 0 : 1).map(({ id }) => ({ week_start: week, change_id: id, done: 1 })),
    );
    if (isLast) return;
  }
}

/** After an unlisted mark, `score_rows` may lack some of the week's results, so they are all copied into it again. */
async function copyScoresIfNeeded(store: Store, week: string): Promise<Progress> {
  const progress = await store.row<Progress>(WEEK_PROGRESS, { week });
  if (progress.copied >= progress.unlisted) return progress;
  // In any time zone, the week lies within these UTC days.
  for (let day = -1; day <= 7; day++) await store.run(COPY_SCORES, { week, day: addDays(week, day) });
  await store.insert('week_states', [{ week_start: week, copied: progress.unlisted }]);
  return copyScoresIfNeeded(store, week);
}

async function computeChangedPanes(
  store: Store,
  { week, zone }: Week,
  changes: readonly Change[],
  { revision, generation, unlisted, rebuilt, busiest_day }: Progress,
): Promise<void> {
  const changed = await store.rows<{ pane: number }>(CHANGED_PANES, {
    week,
    generation,
    changes: `[${changes.map(({ id }) => id).join()}]`,
    firstDay: changes.map(({ first_day }) => first_day).sort()[0] ?? addDays(week, 8),
    rebuilding: Number(unlisted > rebuilt),
  });
  const panes = changed.map(({ pane }) => pane);
  const atOnce = Math.ceil((ROWS_AT_ONCE * PANES_IN_DAY) / Math.max(1, busiest_day));
  for (let at = 0; at < panes.length; at += atOnce) {
    const some = JSON.stringify(panes.slice(at, at + atOnce));
    await store.run(COMPUTE_PANES, { week, zone, revision, generation, panes: some });
  }
}

/**
 * Another process may write newer panes and figures while we are adding up, and ours would then replace its
 * figures. So we add up again until the panes are the same afterwards as they were before.
 */
async function addUpPanes(store: Store, { week, zone }: Week): Promise<void> {
  let inputs = await store.row<Inputs>(WEEK_FINGERPRINT, { week });
  // Closing a week changes the rows of all its days.
  const sincePane = inputs.closed ? 0 : inputs.since_pane;
  for (
    let addedUp = '';
    addedUp !== inputs.fingerprint;
    inputs = await store.row(WEEK_FINGERPRINT, { week })
  ) {
    addedUp = inputs.fingerprint;
    const common = { week, zone, closed: inputs.closed };
    await store.run(ADD_UP_PANES, { ...common, table: 'daily_rows', period: 'day', sincePane });
    await store.run(ADD_UP_PANES, { ...common, table: 'weekly_rows', period: 'week', sincePane: 0 });
  }
}
