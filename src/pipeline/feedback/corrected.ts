// Reads the figures that come from people: corrected means and thumbs. The migrations' views compute them.
import { RATED_METRICS, type RatedMetric } from '../../contract/feedback.js';
import { readQuery } from '../../platform/store/sql.js';
import type { Store } from '../../platform/store/store.js';
import { weekStates } from '../figures/refresh.js';
import { breakdownOf, type WeeklyQuery, type WeeklyRow } from '../figures/weekly.js';

const CORRECTED_WEEKS = readQuery('pipeline/feedback/sql/corrected-weeks');

/** Without a figure of their own, apps may hold up to this share of the replies behind a figure for all apps. */
const MAX_UNRATED_SHARE = 0.05;

/** The rater of the demo's ratings. A figure that they went into says that they are simulated. */
export const SIMULATED = 'simulated';

export interface Corrected {
  week_start: string;
  judge: string;
  app: string;
  metric: RatedMetric;
  ratings: number;
  /** Null for resolution under the built-in judge. */
  judge_mean: number | null;
  corrected: number | null;
  low: number | null;
  high: number | null;
  /** The app has ratings by the rater SIMULATED. */
  simulated?: boolean;
}

interface Thumbs {
  week_start: string;
  app: string;
  thumbs: number;
  up: number;
}

/** What people said about the replies behind a weekly row. */
export type PeoplesFigures = Partial<
  Record<`corrected_${RatedMetric}${'' | '_low' | '_high'}`, number | null>
> & {
  ratings: number;
  session_ratings?: number;
  thumbs: number;
  thumbs_up_share: number | null;
};

type Key = Pick<WeeklyRow, 'week_start' | 'judge' | 'app'>;

/**
 * Adds people's figures to rows that cover whole apps. It also returns the rows of `weekly_corrected` that they
 * come from. People's ratings are sampled within an app, so no narrower row has a corrected figure.
 */
export async function withPeoplesFigures<Row extends Key>(
  store: Store,
  query: WeeklyQuery,
  rows: readonly Row[],
): Promise<{ rows: (Row & Partial<PeoplesFigures>)[]; corrected: Corrected[] }> {
  if (breakdownOf(query).columns.some((column) => column !== 'app'))
    return { rows: [...rows], corrected: [] };
  const range = { from: rows[0]?.week_start ?? '2000-01-01', to: rows.at(-1)?.week_start ?? '2000-01-01' };
  const inRange = 'week_start BETWEEN {from:Date} AND {to:Date}';
  const { kinds } = await store.row<{ kinds: string[] }>(
    "SELECT groupUniqArray(kind) AS kinds FROM (SELECT DISTINCT toString(kind) AS kind FROM feedback_rows UNION ALL SELECT 'review' FROM frozen_corrected WHERE ratings > 0 UNION ALL SELECT 'thumb' FROM frozen_thumbs)",
  );
  const corrected = kinds.includes('review') ? await correctedBetween(store, range) : [];
  const thumbs = kinds.includes('thumb')
    ? await store.rows<Thumbs>(`SELECT * FROM weekly_thumbs WHERE ${inRange}`, range)
    : [];

  const within = (row: Key) => (part: { week_start: string; app: string; judge?: string }) =>
    part.week_start === row.week_start &&
    (row.app ?? part.app) === part.app &&
    (part.judge ?? row.judge) === row.judge;
  return {
    rows: rows.map((row) => ({
      ...row,
      ...figuresOf(corrected.filter(within(row)), thumbs.filter(within(row))),
    })),
    corrected: corrected
      .filter((part) => part.ratings > 0 && rows.some((row) => within(row)(part)))
      .map(({ units: _, ...part }) => part),
  };
}

type WeekOfCorrected = { version: string; rows: (Corrected & { units: number })[] };

/** Finding each review's place in its day's queue is slow. So a week's rows are kept until it or the reviews change. */
const keptWeeks = new Map<string, WeekOfCorrected>();

export async function correctedBetween(
  store: Store,
  range: { from: string; to: string },
): Promise<WeekOfCorrected['rows']> {
  const { reviews } = await store.row<{ reviews: string }>(
    "SELECT toString((count(), sum(cityHash64(toString(tuple(*)))))) AS reviews FROM feedback_rows WHERE kind = 'review'",
  );
  const weeks = (await weekStates(store))
    .filter(({ week_start }) => week_start >= range.from && week_start <= range.to)
    .map((state) => ({
      week: state.week_start,
      version: JSON.stringify([reviews, state]),
      kept: keptWeeks.get(state.week_start),
    }));
  const changed = weeks.filter(({ version, kept }) => kept?.version !== version).map(({ week }) => week);
  const found =
    changed.length > 0
      ? await store.rows<WeekOfCorrected['rows'][number]>(CORRECTED_WEEKS, {
          weeks: JSON.stringify(changed),
          simulated: SIMULATED,
        })
      : [];
  return weeks.flatMap(({ week, version, kept }) => {
    const rows =
      kept?.version === version ? kept.rows : found.filter(({ week_start }) => week_start === week);
    keptWeeks.set(week, { version, rows });
    return rows;
  });
}

function figuresOf(
  apps: readonly (Corrected & { units: number })[],
  thumbs: readonly Thumbs[],
): PeoplesFigures {
  const [helpfulness = [], clarity = []] = RATED_METRICS.map((name) =>
    apps.filter(({ metric }) => metric === name),
  );
  const [h, c] = [combined(helpfulness), combined(clarity)];
  const sessions = apps.filter(({ metric }) => metric === 'resolution');
  const r = combined(sessions);
  const count = sumOf(thumbs, (app) => app.thumbs);
  return {
    ratings: Math.max(...[helpfulness, clarity].map((parts) => sumOf(parts, ({ ratings }) => ratings))),
    corrected_helpfulness: h.corrected,
    corrected_helpfulness_low: h.low,
    corrected_helpfulness_high: h.high,
    corrected_clarity: c.corrected,
    corrected_clarity_low: c.low,
    corrected_clarity_high: c.high,
    ...{
      session_ratings: sumOf(sessions, ({ ratings }) => ratings),
      corrected_resolution: r.corrected,
      corrected_resolution_low: r.low,
      corrected_resolution_high: r.high,
    },
    thumbs: count,
    thumbs_up_share: count === 0 ? null : rounded(sumOf(thumbs, ({ up }) => up) / count),
  };
}

/** A stratified mean: each app is weighted by its replies or sessions. Their samples are independent, so the variances add up. */
function combined(
  apps: readonly (Corrected & { units: number })[],
): Pick<Corrected, 'corrected' | 'low' | 'high'> {
  const rated = apps.filter(({ corrected }) => corrected !== null);
  const [replies = 0, ratedReplies = 0] = [apps, rated].map((some) => sumOf(some, ({ units }) => units));
  if (rated.length === 0 || ratedReplies < (1 - MAX_UNRATED_SHARE) * replies)
    return { corrected: null, low: null, high: null };
  const mean = sumOf(rated, ({ units, corrected }) => units * (corrected ?? 0)) / ratedReplies;
  const margin = (end: 'low' | 'high'): number =>
    Math.hypot(...rated.map((app) => app.units * ((app[end] ?? 0) - (app.corrected ?? 0)))) / ratedReplies;
  return {
    corrected: rounded(mean),
    low: rounded(mean - margin('low')),
    high: rounded(mean + margin('high')),
  };
}

const rounded = (value: number): number => +value.toFixed(6);

function sumOf<T>(items: readonly T[], value: (item: T) => number): number {
  return items.reduce((sum, item) => sum + value(item), 0);
}

/** Says whether the judge is too generous or too harsh, and by how much. Undefined until there is a figure. */
export function describeBias({
  week_start,
  app,
  metric,
  ratings,
  judge_mean,
  corrected,
  low,
  high,
  simulated,
}: Corrected): string | undefined {
  if (corrected === null || low === null || high === null) return undefined;
  const people = `${ratings} ${simulated ? 'simulated ratings' : 'ratings by people'} say ${corrected.toFixed(2)} (${low.toFixed(2)} to ${high.toFixed(2)})`;
  if (judge_mean === null)
    return `In ${app}, in the week of ${week_start}, the judge gives no ${metric}, and ${people}.`;
  const gap = Math.abs(judge_mean - corrected).toFixed(2);
  const finding =
    judge_mean > high + 0.005
      ? `is too generous about ${metric}, by ${gap}`
      : judge_mean < low - 0.005
        ? `is too harsh about ${metric}, by ${gap}`
        : `shows no clear bias about ${metric}`;
  return `In ${app}, in the week of ${week_start}, the judge ${finding}. It says ${judge_mean.toFixed(2)}, and ${people}.`;
}

/** These figures are computed from a week's rows when asked for, so store them before those are deleted. */
export async function storeRatedFigures(store: Store, week: string): Promise<void> {
  await store.run(
    'INSERT INTO frozen_corrected SELECT * FROM weekly_corrected WHERE week_start = {week:Date}',
    { week },
  );
  await store.run('INSERT INTO frozen_thumbs SELECT * FROM weekly_thumbs WHERE week_start = {week:Date}', {
    week,
  });
}
