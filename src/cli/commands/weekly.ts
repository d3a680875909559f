import { RATED_METRICS, type RatedMetric } from '../../contract/feedback.js';
import { addDays } from '../../contract/week.js';
import { MIN_RATINGS } from '../../pipeline/feedback/shares.js';
import { byGroup } from '../../platform/runtime/groups.js';
import type { AnswerOf, Sources } from '../../queries/question.js';
import weekly from '../../queries/questions/weekly.js';
import { commandFor, printAnswer } from '../ask.js';
import { count, fixed, percent, printable, table, type Cell } from '../terminal.js';

type Weekly = AnswerOf<typeof weekly>;
type Row = Weekly['rows'][number];
type Column = [header: string, cell: (row: Row) => Cell];

const KEYS = ['app', 'model', 'user_id', 'version', 'subject', 'name', 'tag', 'value', 'criterion'] as const;

const COUNTS: Column[] = [
  ['completed', (row) => row.completed],
  ['failed', (row) => row.failed],
  ['skipped', (row) => row.skipped],
  ['coverage', (row) => `${Math.round(100 * (row.coverage ?? 0))}%`],
];
const OTHER_SCORES: Column[] = [
  ['alignment', (row) => fixed(row.mean_alignment)],
  ['confidence', (row) => fixed(row.mean_confidence)],
  ['conf. variance', (row) => fixed(row.confidence_variance, 4)],
];
const COST: Column = [
  'cost, USD',
  ({ cost_usd, session_cost_usd }) => {
    const cost = cost_usd == null ? session_cost_usd : cost_usd + (session_cost_usd ?? 0);
    return fixed(cost, (cost ?? 0) < 1 ? 4 : 2);
  },
];
const STATE: Column = ['state', (row) => (row.closed ? 'closed' : 'open')];

/** The judge's mean, and beside it the corrected one if any row has that. */
function scoreColumns(metric: RatedMetric, rows: readonly Row[]): Column[] {
  const corrected = (row: Row): Cell =>
    withMargin(row[`corrected_${metric}`], row[`corrected_${metric}_low`], row[`corrected_${metric}_high`]);
  return [
    [metric, (row) => withMargin(row[`mean_${metric}`], row[`${metric}_low`], row[`${metric}_high`])],
    ...ifAny(rows.some(corrected), ['corrected', corrected]),
  ];
}

function figureColumns(rows: readonly Row[]): Column[] {
  const thumbs = ({ thumbs, thumbs_up_share }: Row): Cell =>
    thumbs ? `${Math.round(100 * (thumbs_up_share ?? 0))}% of ${thumbs}` : undefined;
  return [
    ...COUNTS,
    ...RATED_METRICS.flatMap((metric) => scoreColumns(metric, rows)),
    ...ifAny(
      rows.some(({ ratings }) => ratings),
      ['ratings', (row) => row.ratings],
    ),
    ...ifAny(rows.some(thumbs), ['thumbs up', thumbs]),
    ...(rows.some(({ ended_sessions }) => ended_sessions) ? sessionColumns(rows) : []),
    ...OTHER_SCORES,
    ...ifAny(
      rows.some(({ cost_usd }) => cost_usd != null),
      COST,
    ),
    STATE,
  ];
}

/** The built-in judge has no resolution of its own. */
function sessionColumns(rows: readonly Row[]): Column[] {
  const struggle = ({ struggle_share: share }: Row): Cell => (share == null ? undefined : percent(share));
  const resolution = scoreColumns('resolution', rows).filter(([, cell]) => rows.some(cell));
  const isPartly = rows.some(
    ({ scored_sessions, ended_sessions }) => scored_sessions && scored_sessions !== ended_sessions,
  );
  if (isPartly) resolution.unshift(['scored', (row) => row.scored_sessions]);
  return [['ended sessions', (row) => row.ended_sessions], ...resolution, ['struggle', struggle]];
}

function ifAny(hasValues: boolean, column: Column): Column[] {
  return hasValues ? [column] : [];
}

const CRITERIA: Column[] = [
  ['completed', (row) => row.completed],
  ['mean', (row) => withMargin(row.mean, row.low, row.high)],
];

export const weeklyCommand = commandFor(weekly, { csv: true, table: weeklyTable });

export function printWeekly(sources: Sources, json?: boolean, withRemarks = true): Promise<void> {
  return printAnswer(
    weekly,
    { table: (answer) => weeklyTable({ ...answer, ...(!withRemarks && { corrected: [] }) }, {}) },
    sources,
    {},
    { json },
  );
}

function weeklyTable(
  { rows, corrected, weeks_without_traffic }: Weekly,
  { by }: Record<string, unknown>,
): string {
  const [first] = rows;
  // The values of one tag stand under that tag's name.
  const tag = by === 'tag' ? undefined : first?.tag;
  const hidden = first && 'subject' in first ? ['tag', 'value'] : tag ? ['tag'] : [];
  const keys = KEYS.filter((key) => first && key in first && !hidden.includes(key)).map((key): Column => [
    { user_id: 'user', value: tag }[key as string] ?? key,
    (row) => row[key],
  ]);
  const columns: Column[] = [
    ['week', (row) => row.week_start],
    ['judge', (row) => row.judge],
    ...keys,
    ...(by === 'criterion' ? CRITERIA : figureColumns(rows)),
  ];
  const lines = [...rows.map((row) => columns.map(([, cell]) => cell(row))), ...gaps(weeks_without_traffic)];
  const figures = table(
    columns.map(([header]) => header),
    lines.sort(([a], [b]) => String(a).localeCompare(String(b))),
  );
  return [figures, remarksOn(corrected).map(printable).join('\n')].filter(Boolean).join('\n\n');
}

/** What people's ratings say about each judge, in each app's latest week with a figure and in any later one. */
function remarksOn(corrected: Weekly['corrected']): string[] {
  const severalJudges = new Set(corrected.map(({ judge }) => judge)).size > 1;
  return byGroup(corrected, ({ judge, app, metric }) => JSON.stringify([judge, app, metric])).flatMap(
    (weeks) =>
      weeks
        .slice(
          Math.max(
            0,
            weeks.findLastIndex((week) => week.corrected !== null),
          ),
        )
        .flatMap((week) => {
          const { judge, app, week_start, metric, ratings } = week;
          const lacking =
            ratings < MIN_RATINGS ? `${MIN_RATINGS - ratings} more` : 'one from each of its busy days';
          const waiting = `In ${app}, the week of ${week_start} has ${count(ratings, 'rating')}. A corrected figure needs ${lacking}: run \`afterthought review${metric === 'resolution' ? ' --sessions' : ''}\`.`;
          const remark = week.text ?? (metric === 'clarity' ? undefined : waiting);
          return remark === undefined ? [] : `${severalJudges ? `${judge}: ` : ''}${remark}`;
        }),
  );
}

/** One line for each run of weeks without traffic. */
function gaps(quiet: string[]): Cell[][] {
  return quiet
    .filter((week) => !quiet.includes(addDays(week, -7)))
    .map((week) => {
      let length = 1;
      while (quiet.includes(addDays(week, 7 * length))) length += 1;
      return [week, `no traffic for ${count(length, 'week')}`];
    });
}

/** Formats a mean with its margin of error: the distance to the farther end of its 95% interval. */
function withMargin(mean?: number | null, low?: number | null, high?: number | null): string | undefined {
  if (mean == null || low == null || high == null) return fixed(mean);
  return `${mean.toFixed(3)} ±${Math.max(mean - low, high - mean).toFixed(3)}`;
}
