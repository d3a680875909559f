import { weeklyKey, type WeeklyMetrics } from '../contract/weekly-metrics.js';

/** Describes the latest record published under one key of the weekly topic. */
export interface Published {
  storeId: string;
  computedAt: string;
  events: number;
}

export function publishedAs(row: WeeklyMetrics, storeId: string): Published {
  return { storeId, computedAt: row.computed_at, events: row.completed + row.failed + row.skipped };
}

/**
 * Picks the rows that are missing or out of date on the topic. A rebuilt store may have only part of a week,
 * because it is still catching up or the results have expired. Such a week is not published until it has as
 * many events as the previous store published.
 */
export function rowsToPublish(
  rows: readonly WeeklyMetrics[],
  topic: ReadonlyMap<string, Published>,
  storeId: string,
): WeeklyMetrics[] {
  const weekAndJudge = (row: WeeklyMetrics): string => row.week_start + row.judge;
  const partial = new Set<string>();
  for (const row of rows) {
    const published = row.scope === 'overall' ? topic.get(weeklyKey(row)) : undefined;
    if (published && published.storeId !== storeId && published.events > publishedAs(row, storeId).events) {
      partial.add(weekAndJudge(row));
    }
  }
  return rows.filter((row) => {
    const published = topic.get(weeklyKey(row));
    return (
      !partial.has(weekAndJudge(row)) &&
      (published?.storeId !== storeId || published.computedAt < row.computed_at)
    );
  });
}
