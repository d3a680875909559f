// Spreads a week's ratings over its days, in proportion to their replies.

/** These two conditions for a figure are also those of the view weekly_corrected. */
export const MIN_RATINGS = 30;
const MAX_UNRATED_DAY_SHARE = 0.05;

export interface Day {
  day: string;
  completed: number;
  /** The reviews of helpfulness that count toward the figure. */
  ratings: number;
}

const totalOf = (days: readonly Day[], field: 'completed' | 'ratings'): number =>
  days.reduce((sum, day) => sum + day[field], 0);

/** The days that hold too much of the week for a figure to do without them. */
export function daysThatNeedARating(days: readonly Day[]): Day[] {
  const limit = MAX_UNRATED_DAY_SHARE * totalOf(days, 'completed');
  return days.filter(({ completed, ratings }) => ratings === 0 && completed > limit);
}

export function ratingsNeeded(days: readonly Day[]): number {
  return Math.max(MIN_RATINGS - totalOf(days, 'ratings'), daysThatNeedARating(days).length);
}

/** Takes up to `count` items from the days' lists, each from the day that is then furthest behind its share. */
export function takeByShare<T>(
  week: readonly Day[],
  offered: ReadonlyMap<string, readonly T[]>,
  count: number,
): [day: string, item: T][] {
  const days = week.map((day) => ({ ...day, items: (offered.get(day.day) ?? []).toReversed() }));
  const replies = totalOf(days, 'completed');
  const taken: [string, T][] = [];
  while (taken.length < count) {
    const ratings = totalOf(days, 'ratings') + 1;
    const urgent = daysThatNeedARating(days);
    const behind = (day: Day): number =>
      (ratings * day.completed) / replies - day.ratings + (urgent.includes(day) ? ratings : 0);
    const [next] = days.filter(({ items }) => items.length > 0).sort((a, b) => behind(b) - behind(a));
    const item = next?.items.pop();
    if (!next || item === undefined) break;
    next.ratings += 1;
    taken.push([next.day, item]);
  }
  return taken;
}
