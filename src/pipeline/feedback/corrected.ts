// Reads the figures that come from people: corrected means and thumbs. The migrations' views compute them.
import { RATED_METRICS, type RatedMetric } from '../../contract/feedback.js';
import { readQuery } from '../../platform/store/sql.js';
import type { Store } from '../../platform/store/store.js';
import type { StageContext } from '../context.js';
import type { LeaderJob } from '../figures/stage.js';
import { coversWholeApps, type WeeklyQuery, type WeeklyRow } from '../figures/weekly.js';

const REVIEWED_WEEKS = readQuery('pipeline/feedback/sql/reviewed-weeks');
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

/** What people's reviews say about the replies behind a weekly row. */
export type CorrectedFigures = Record<`corrected_${RatedMetric}${'' | '_low' | '_high'}`, number | null> & {
  ratings: number;
  session_ratings: number;
};

/** `units` is the number of replies or sessions that the figure stands for. */
type Weighted = Corrected & { units: number };
type Key = Pick<WeeklyRow, 'week_start' | 'judge' | 'app'>;
type Range = Record<'from' | 'to', string>;

const rangeOf = (rows: readonly Key[]): Range => ({
  from: rows[0]?.week_start ?? '2000-01-01',
  to: rows.at(-1)?.week_start ?? '2000-01-01',
});

const within = (row: Key) => (part: { week_start: string; app: string; judge?: string }) =>
  part.week_start === row.week_start &&
  (row.app ?? part.app) === part.app &&
  (part.judge ?? row.judge) === row.judge;

/**
 * Adds corrected figures to rows that cover whole apps. It also returns the rows of `weekly_corrected` that they
 * come from. People's ratings are sampled within an app, so no narrower row has a corrected figure.
 */
export async function withCorrectedFigures<Row extends Key>(
  store: Store,
  query: WeeklyQuery,
  rows: readonly Row[],
): Promise<{ rows: (Row & Partial<CorrectedFigures>)[]; corrected: Corrected[] }> {
  if (!coversWholeApps(query)) return { rows: [...rows], corrected: [] };
  const corrected = await correctedBetween(store, rangeOf(rows));
  return {
    rows: rows.map((row) => ({ ...row, ...figuresOf(corrected.filter(within(row))) })),
    corrected: corrected
      .filter((part) => part.ratings > 0 && rows.some((row) => within(row)(part)))
      .map(({ units: _, ...part }) => part),
  };
}

/** Adds the count of thumbs, and the share of them that are up, to rows that cover whole apps. */
export async function withThumbs<Row extends Key>(
  store: Store,
  query: WeeklyQuery,
  rows: readonly Row[],
): Promise<(Row & { thumbs?: number; thumbs_up_share?: number | null })[]> {
  if (!coversWholeApps(query)) return [...rows];
  const all = await store.rows<Thumbs>(
    'SELECT * FROM weekly_thumbs WHERE week_start BETWEEN {from:Date} AND {to:Date}',
    rangeOf(rows),
  );
  return rows.map((row) => {
    const apps = all.filter(within(row));
    const [thumbs, up] = [sumOf(apps, (app) => app.thumbs), sumOf(apps, (app) => app.up)];
    return { ...row, thumbs, thumbs_up_share: thumbs === 0 ? null : rounded(up / thumbs) };
  });
}

interface ReviewedWeek {
  week_start: string;
  version: string;
  /** The week's rows, as JSON. */
  figures: string;
}

/** The weeks that have reviews. `computed` are those for which the aggregator has stored no current figures. */
async function reviewedWeeks(
  store: Store,
  range: Range,
): Promise<Record<'all' | 'computed', ReviewedWeek[]>> {
  const all = await store.rows<ReviewedWeek>(REVIEWED_WEEKS, { ...range, simulated: SIMULATED });
  const computed = all.filter(({ figures }) => figures === '');
  if (computed.length > 0) {
    const weeks = JSON.stringify(computed.map(({ week_start }) => week_start));
    const found = await store.rows<Weighted>(CORRECTED_WEEKS, { weeks, simulated: SIMULATED });
    for (const week of computed)
      week.figures = JSON.stringify(found.filter(({ week_start }) => week_start === week.week_start));
  }
  return { all, computed };
}

export async function correctedBetween(store: Store, range: Range): Promise<Weighted[]> {
  return (await reviewedWeeks(store, range)).all.flatMap(({ figures }) => JSON.parse(figures) as Weighted[]);
}

/** Finding each review's place in its day's queue is slow, so the aggregator does it before anyone asks. */
export async function keepCorrectedFigures(store: Store): Promise<void> {
  const { computed } = await reviewedWeeks(store, { from: '2000-01-01', to: '2100-01-01' });
  await store.insert('corrected_weeks', computed);
}

export function correctedJob(context: StageContext): LeaderJob {
  let keptVersion = '';
  return {
    name: 'corrected figures',
    intervals: 0,
    followsRefresh: true,
    async run(_, figuresVersion) {
      const { store } = await context.store();
      const { reviews } = await store.row<{ reviews: string }>(
        "SELECT toString((count(), max(occurred_at))) AS reviews FROM feedback_rows WHERE kind = 'review'",
      );
      if (figuresVersion + reviews === keptVersion) return;
      await keepCorrectedFigures(store);
      keptVersion = figuresVersion + reviews;
    },
  };
}

function figuresOf(apps: readonly Weighted[]): CorrectedFigures {
  const [helpfulness = [], clarity = [], sessions = []] = [...RATED_METRICS, 'resolution'].map((name) =>
    apps.filter(({ metric }) => metric === name),
  );
  const [h, c, r] = [combined(helpfulness), combined(clarity), combined(sessions)];
  return {
    ratings: Math.max(...[helpfulness, clarity].map((parts) => sumOf(parts, ({ ratings }) => ratings))),
    corrected_helpfulness: h.corrected,
    corrected_helpfulness_low: h.low,
    corrected_helpfulness_high: h.high,
    corrected_clarity: c.corrected,
    corrected_clarity_low: c.low,
    corrected_clarity_high: c.high,
    session_ratings: sumOf(sessions, ({ ratings }) => ratings),
    corrected_resolution: r.corrected,
    corrected_resolution_low: r.low,
    corrected_resolution_high: r.high,
  };
}

/** A stratified mean: each app is weighted by its replies or sessions. Their samples are independent, so the variances add up. */
function combined(apps: readonly Weighted[]): Pick<Corrected, 'corrected' | 'low' | 'high'> {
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
