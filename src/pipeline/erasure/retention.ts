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

interface Retention {
  textDays: number | undefined;
  rowDays: number | undefined;
}

const OF_WEEKS = "has(JSONExtract({weeks:String}, 'Array(Date)'), week_start)";
/** A thumb or review is kept for as long as its event or session is. Rulings on lessons do not expire. */
const OLD_FEEDBACK = `kind != 'lesson' AND occurred_at < toDateTime({before:UInt32})
  AND event_id NOT IN (SELECT event_id FROM event_times WHERE event_id IN (SELECT event_id FROM feedback_rows))
  AND session_id NOT IN (SELECT session_id FROM session_rows WHERE session_id IN (SELECT session_id FROM feedback_rows))`;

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

const QUIET_MS = 86_400_000;

/**
 * Picks the weeks that have all their events, and so may be frozen. A week is closed as soon as its first old
 * events arrive, so being closed says nothing about an import or a rebuild that is still filling it. Two more
 * things must hold:
 * - Its figures have not changed for a day. Kafka cannot tell whether a file has more rows to come.
 * - What was in Kafka after that day has reached the store without changing it. The day may have been an outage.
 */
class SettledWeeks {
  #waiting: { weeks: readonly WeekState[]; watermark: { passed(): Promise<boolean> } } | undefined;

  constructor(
    private readonly store: Store,
    private readonly newWatermark: () => { passed(): Promise<boolean> },
  ) {}

  async among(candidates: readonly WeekState[], now: number): Promise<string[]> {
    if (!this.#waiting) {
      const weeks = candidates.length > 0 ? await this.#quietAmong(candidates, now) : [];
      if (weeks.length === 0) return [];
      this.#waiting = { weeks, watermark: this.newWatermark() };
    }
    if (!(await this.#waiting.watermark.passed())) return [];
    const { weeks } = this.#waiting;
    this.#waiting = undefined;
    // The revisions are read after the watermark has passed, so they count everything that it waited for.
    const revisions = new Map((await weekStates(this.store)).map((week) => [week.week_start, week.revision]));
    return weeks
      .filter(({ week_start, revision }) => revisions.get(week_start) === revision)
      .map(({ week_start }) => week_start);
  }

  async #quietAmong(candidates: readonly WeekState[], now: number): Promise<WeekState[]> {
    const changed = await this.store.rows<{ week_start: string }>(
      `SELECT DISTINCT week_start FROM weekly_rows
       WHERE scope = 'overall' AND computed_at > fromUnixTimestamp64Milli({since:Int64})`,
      { since: now - QUIET_MS },
    );
    return candidates.filter(({ week_start }) => !changed.some((week) => week.week_start === week_start));
  }
}
