import { weeklyKey, type WeeklyMetrics } from '../contract/weekly-metrics.js';

/** What the weekly topic holds under one key. */
export interface Published {
  storeId: string;
  computedAt: string;
  events: number;
}

export function publishedAs(row: WeeklyMetrics, storeId: string): Published {
  return { storeId, computedAt: row.computed_at, events: row.completed + row.failed + row.skipped };
}

/**
 * The rows that the topic lacks. A rebuilt store may hold only part of a week, because it is still filling
 * or because the results have expired, so it holds a week back until it counts as many events as the old one.
 */
export function rowsToPublish(
  rows: readonly WeeklyMetrics[],
  topic: ReadonlyMap<string, Published>,
  storeId: string,
): WeeklyMetrics[] {
  const weekAndJudge = (row: WeeklyMetrics): string => row.week_start + row.judge;
  const partial = new Set<string>();
  for (const row of rows) {
    const theirs = row.scope === 'overall' ? topic.get(weeklyKey(row)) : undefined;
    if (theirs && theirs.storeId !== storeId && theirs.events > publishedAs(row, storeId).events) {
      partial.add(weekAndJudge(row));
    }
  }
  return rows.filter((row) => {
    const theirs = topic.get(weeklyKey(row));
    return (
      !partial.has(weekAndJudge(row)) && (theirs?.storeId !== storeId || theirs.computedAt < row.computed_at)
    );
  });
}
