import { Calendar, DAY_MS } from '../../contract/week.js';
import { dropDamagedParts } from '../../platform/store/damage.js';
import type { Store } from '../../platform/store/store.js';
import { ALL_TABLES, type Table } from '../../platform/store/tables.js';
import type { StageContext } from '../context.js';
import { storeRatedFigures } from '../feedback/corrected.js';
import { weekStates, type WeekState } from '../figures/refresh.js';
import type { LeaderJob } from '../figures/stage.js';
import { storeUserFigures } from '../figures/user-figures.js';
import { removeOrphans } from '../learning/clean-up.js';
import { Watermark } from '../watermark.js';
import { sweepErased } from './forget.js';
import { SettledWeeks } from './settled-weeks.js';

export interface Retention {
  textDays: number | undefined;
  rowDays: number | undefined;
}

const OF_WEEKS = "has(JSONExtract({weeks:String}, 'Array(Date)'), week_start)";
/** A thumb or review is kept for as long as its event is. Rulings on lessons do not expire. */
const OLD_FEEDBACK = `kind != 'lesson' AND occurred_at < toDateTime({before:UInt32})
  AND event_id NOT IN (SELECT event_id FROM event_times WHERE event_id IN (SELECT event_id FROM feedback_rows))`;

/**
 * Removes expired text a day at a time, and deletes expired rows a week at a time. `weeksToFreeze` is given the
 * weeks that are old enough, and picks those that have all their events. Returns whether anything changed.
 */
export async function expire(
  store: Store,
  calendar: Calendar,
  { textDays, rowDays }: Retention,
  now: number,
  weeksToFreeze = (old: WeekState[]) => Promise.resolve(old.map(({ week_start }) => week_start)),
): Promise<boolean> {
  const cutOff = (days: number): number => now - days * DAY_MS;
  // Changing one row rewrites its whole part, which can hold a month. So this cut-off moves once a day.
  const midnightBefore = (days: number): number =>
    Math.max(0, Math.floor(cutOff(days) / DAY_MS) * DAY_MS) / 1000;
  const changed: Table[] = [];
  async function mutate(...change: Parameters<Store['mutateIfAny']>): Promise<void> {
    if (await store.mutateIfAny(...change)) changed.push(change[0]);
  }

  if (rowDays !== undefined) {
    // Only closed, up-to-date weeks expire. Any other week still needs its rows to compute its figures.
    const expired = (await weekStates(store)).filter(
      (state) => state.closed && !state.stale && calendar.endOf(state.week_start) <= cutOff(rowDays),
    );
    const freezing = await weeksToFreeze(expired.filter(({ frozen }) => !frozen));
    for (const week of freezing) {
      await storeUserFigures(store, week);
      await storeRatedFigures(store, week);
    }
    await store.insert(
      'week_states',
      freezing.map((week_start) => ({ week_start, frozen: 1 })),
    );
    const weeks = JSON.stringify([
      ...expired.filter(({ frozen }) => frozen).map(({ week_start }) => week_start),
      ...freezing,
    ]);
    for (const { name, expiresWithWeek } of ALL_TABLES)
      if (expiresWithWeek) await mutate(name, 'DELETE', OF_WEEKS, { weeks });
    await mutate('feedback_rows', 'DELETE', OLD_FEEDBACK, { before: midnightBefore(rowDays) });
    // Alerts still need a frozen week's session means as their baseline.
    await mutate('panes', 'UPDATE slices = []', `${OF_WEEKS} AND notEmpty(slices)`, { weeks });
  }

  for (const { name, time, text, expiresWithWeek } of ALL_TABLES) {
    // Some tables keep their rows after the week expires. Their text must still be removed by then.
    const days = Math.min(textDays ?? Infinity, expiresWithWeek ? Infinity : (rowDays ?? Infinity));
    if (!text || !time || days === Infinity) continue;
    const before = midnightBefore(days);
    await mutate(name, `UPDATE ${text.remove}`, `${time} < toDateTime({before:UInt32}) AND ${text.present}`, {
      before,
    });
  }
  if (changed.length === 0) return false;
  await removeOrphans(store);
  await dropDamagedParts(store);
  return true;
}

export function retentionJob(context: StageContext): LeaderJob {
  const { settings } = context;
  const calendar = new Calendar(settings.WEEK_TIMEZONE);
  const retention = { textDays: settings.RETAIN_TEXT_DAYS, rowDays: settings.RETAIN_ROWS_DAYS };
  let settled: SettledWeeks | undefined;
  return {
    name: 'retention',
    intervals: 30,
    async run() {
      const { store } = await context.store();
      const weeks = (settled ??= new SettledWeeks(store, () => new Watermark(context, store)));
      const now = Date.now();
      await expire(store, calendar, retention, now, (old) => weeks.among(old, now));
      await sweepErased(store);
    },
  };
}
