import { addDays } from '../contract/week.js';

/** For OF_WEEK. In any zone, the week lies within these UTC days. */
export function weekParameters(week: string): Record<'week' | 'firstDay' | 'lastDay', string> {
  return { week, firstDay: addDays(week, -1), lastDay: addDays(week, 7) };
}

export const OF_WEEK =
  'toDate(occurred_at) BETWEEN {firstDay:Date} AND {lastDay:Date} AND week_start = {week:Date}';
