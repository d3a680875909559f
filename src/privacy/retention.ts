import { Calendar } from '../contract/week.js';
import { weekStates } from '../figures/refresh.js';
import type { LeaderJob } from '../figures/stage.js';
import { removeOrphans } from '../learning/clean-up.js';
import type { StageContext } from '../stage/context.js';
import type { Store } from '../store/store.js';
import { ALL_TABLES, type Table } from '../store/tables.js';

export interface Retention {
  textDays: number | undefined;
  rowDays: number | undefined;
}

const OF_WEEKS = "has(JSONExtract({weeks:String}, 'Array(Date)'), week_start)";

/** Removes expired text, and deletes expired rows a whole week at a time. Returns whether anything changed. */
export async function expire(
  store: Store,
  calendar: Calendar,
  { textDays, rowDays }: Retention,
  now: number,
): Promise<boolean> {
  const cutOff = (days: number): number => now - days * 86_400_000;
  const changed: Table[] = [];
  async function mutate(
    table: Table,
    change: string,
    where: string,
    parameters: Record<string, string | number>,
  ): Promise<void> {
    if ((await store.rows(`SELECT 1 FROM ${table} WHERE ${where} LIMIT 1`, parameters)).length === 0) return;
    await store.mutate(table, change, where, parameters);
    changed.push(table);
  }

  if (rowDays !== undefined) {
    // Only closed, up-to-date weeks expire. Any other week still needs its rows to compute its figures.
    const expired = (await weekStates(store)).filter(
      (state) => state.closed && !state.stale && calendar.endOf(state.week_start) <= cutOff(rowDays),
    );
    await store.insert(
      'week_states',
      expired.filter(({ frozen }) => !frozen).map(({ week_start }) => ({ week_start, frozen: 1 })),
    );
    const weeks = JSON.stringify(expired.map(({ week_start }) => week_start));
    for (const { name, expiresWithWeek } of ALL_TABLES)
      if (expiresWithWeek) await mutate(name, 'DELETE', OF_WEEKS, { weeks });
  }

  for (const { name, time, text, expiresWithWeek } of ALL_TABLES) {
    // Some tables keep their rows after the week expires. Their text must still be removed by then.
    const days = Math.min(textDays ?? Infinity, expiresWithWeek ? Infinity : (rowDays ?? Infinity));
    if (!text || !time || days === Infinity) continue;
    await mutate(name, `UPDATE ${text.remove}`, `${time} < toDateTime({before:UInt32}) AND ${text.present}`, {
      before: Math.max(0, Math.floor(cutOff(days) / 1000)),
    });
  }
  if (changed.length > 0) await removeOrphans(store);
  return changed.length > 0;
}

export function retentionJob({ settings, store }: StageContext): LeaderJob {
  const calendar = new Calendar(settings.WEEK_TIMEZONE);
  const retention = { textDays: settings.RETAIN_TEXT_DAYS, rowDays: settings.RETAIN_ROWS_DAYS };
  return {
    name: 'retention',
    intervals: 30,
    async run() {
      await expire((await store()).store, calendar, retention, Date.now());
    },
  };
}
