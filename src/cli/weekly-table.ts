import { RATED_METRICS, type RatedMetric } from '../contract/feedback.js';
import { addDays, Calendar } from '../contract/week.js';
import {
  describeBias,
  withPeoplesFigures,
  type Corrected,
  type PeoplesFigures,
} from '../pipeline/feedback/corrected.js';
import { MIN_RATINGS } from '../pipeline/feedback/shares.js';
import { describeLeftOutTags, describeTags, knownTags } from '../pipeline/figures/dimensions.js';
import {
  breakdownOf,
  readWeekly,
  weeksWithoutTraffic,
  type CriterionRow,
  type WeeklyQuery,
  type WeeklyRow,
} from '../pipeline/figures/weekly.js';
import { byGroup } from '../platform/runtime/groups.js';
import type { Store } from '../platform/store/store.js';
import { weekTimezone } from '../platform/store/week-timezone.js';
import { printCsvRow } from './csv.js';
import { count, fixed, print, printable, printJson, say, table, type Cell } from './terminal.js';

type Column<Row> = [header: string, cell: (row: Row) => Cell];

const COUNTS: Column<WeeklyRow>[] = [
  ['completed', (row) => row.completed],
  ['failed', (row) => row.failed],
  ['skipped', (row) => row.skipped],
  ['coverage', (row) => `${Math.round(100 * (row.coverage ?? 0))}%`],
];
const OTHER_SCORES: Column<WeeklyRow>[] = [
  ['alignment', (row) => fixed(row.mean_alignment)],
  ['confidence', (row) => fixed(row.mean_confidence)],
  ['conf. variance', (row) => fixed(row.confidence_variance, 4)],
];
const COST: Column<WeeklyRow> = ['cost, USD', ({ cost_usd }) => fixed(cost_usd, (cost_usd ?? 0) < 1 ? 4 : 2)];
const STATE: Column<WeeklyRow> = ['state', (row) => (row.closed ? 'closed' : 'open')];

type RatedRow = WeeklyRow & Partial<PeoplesFigures>;

/** The judge's mean, and beside it the corrected one if any row has that. */
function scoreColumns(metric: RatedMetric, rows: readonly RatedRow[]): Column<RatedRow>[] {
  const corrected = (row: RatedRow): Cell =>
    withMargin(
      row[`corrected_${metric}`] ?? null,
      row[`corrected_${metric}_low`] ?? null,
      row[`corrected_${metric}_high`] ?? null,
    );
  return [
    [metric, (row) => withMargin(row[`mean_${metric}`], row[`${metric}_low`], row[`${metric}_high`])],
    ...ifAny(rows.some(corrected), ['corrected', corrected]),
  ];
}

function figureColumns(rows: readonly RatedRow[]): Column<RatedRow>[] {
  const thumbs = ({ thumbs, thumbs_up_share }: RatedRow): Cell =>
    thumbs ? `${Math.round(100 * (thumbs_up_share ?? 0))}% of ${thumbs}` : undefined;
  return [
    ...COUNTS,
    ...RATED_METRICS.flatMap((metric) => scoreColumns(metric, rows)),
    ...ifAny(
      rows.some(({ ratings }) => ratings),
      ['ratings', (row) => row.ratings],
    ),
    ...ifAny(rows.some(thumbs), ['thumbs up', thumbs]),
    ...OTHER_SCORES,
    ...ifAny(
      rows.some(({ cost_usd }) => cost_usd !== null),
      COST,
    ),
    STATE,
  ];
}

function ifAny(hasValues: boolean, column: Column<RatedRow>): Column<RatedRow>[] {
  return hasValues ? [column] : [];
}

const CRITERIA: Column<CriterionRow>[] = [
  ['completed', (row) => row.completed],
  ['mean', (row) => withMargin(row.mean, row.low, row.high)],
];

export async function printWeekly(
  store: Store,
  options: WeeklyQuery & { json?: boolean; csv?: boolean } = {},
): Promise<void> {
  const figures = await readWeekly<WeeklyRow & CriterionRow>(store, options);
  const { rows, corrected } = await withPeoplesFigures(store, options, figures);
  const leftOut = options.by === 'tag' && (await describeLeftOutTags(store, { tag: options.tag }));
  if (leftOut) say(leftOut);
  if (options.json) return printJson(rows);
  if (!rows[0]) return leftOut ? undefined : say(await whyEmpty(store, options));
  if (options.csv) {
    await printCsvRow(Object.keys(rows[0]));
    for (const row of rows) await printCsvRow(Object.values(row) as Cell[]);
    return;
  }

  const { tag } = options;
  const keys = breakdownOf(options)
    .columns.filter((column) => column !== 'tag' || tag === undefined)
    .map((column): Column<WeeklyRow> => [
      { user_id: 'user', value: tag }[column as string] ?? column,
      (row) => row[column],
    ]);
  const columns: Column<WeeklyRow & CriterionRow>[] = [
    ['week', (row) => row.week_start],
    ['judge', (row) => row.judge],
    ...keys,
    ...(options.by === 'criterion' ? CRITERIA : figureColumns(rows)),
  ];
  const lines = [...rows.map((row) => columns.map(([, cell]) => cell(row))), ...(await gaps(store, options))];
  await print(
    table(
      columns.map(([header]) => header),
      lines.sort(([a], [b]) => String(a).localeCompare(String(b))),
    ),
  );
  const remarks = remarksOn(corrected);
  if (remarks.length > 0) await print(`\n${remarks.map(printable).join('\n')}`);
}

/** What people's ratings say about each judge, in each app's latest week with a figure and in any later one. */
function remarksOn(corrected: readonly Corrected[]): string[] {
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
          const waiting = `In ${app}, the week of ${week_start} has ${count(ratings, 'rating')}. A corrected figure needs ${lacking}: run \`afterthought review\`.`;
          const remark = describeBias(week) ?? (metric === 'helpfulness' ? waiting : undefined);
          return remark === undefined ? [] : `${severalJudges ? `${judge}: ` : ''}${remark}`;
        }),
  );
}

async function whyEmpty(store: Store, { by, tag, app, judge }: WeeklyQuery): Promise<string> {
  if ((await readWeekly(store, {}, { limit: 1, offset: 0 })).length === 0)
    return 'There are no weekly figures yet.';
  if ((await readWeekly(store, { app, judge }, { limit: 1, offset: 0 })).length === 0)
    return 'No weekly figures match. `weekly --by app` lists the apps and judges that have some.';
  if (by === 'criterion')
    return 'No reflection in these weeks has a criterion. A rubric (JUDGE_RUBRIC) adds them, and documents add groundedness.';
  if (by !== 'tag') return 'No weekly figures match.';
  return `No event in these weeks has ${tag === undefined ? 'a' : 'this'} tag. ${describeTags(await knownTags(store))}`;
}

/** One line for each run of weeks without traffic. */
async function gaps(store: Store, query: WeeklyQuery): Promise<Cell[][]> {
  const thisWeek = new Calendar((await weekTimezone(store)) ?? 'UTC').weekOf(Date.now());
  const quiet = await weeksWithoutTraffic(store, query, thisWeek);
  return quiet
    .filter((week) => !quiet.includes(addDays(week, -7)))
    .map((week) => {
      let length = 1;
      while (quiet.includes(addDays(week, 7 * length))) length += 1;
      return [week, `no traffic for ${count(length, 'week')}`];
    });
}

/** Formats a mean with its margin of error: the distance to the farther end of its 95% interval. */
function withMargin(mean: number | null, low: number | null, high: number | null): string | undefined {
  if (mean === null || low === null || high === null) return fixed(mean);
  return `${mean.toFixed(3)} ±${Math.max(mean - low, high - mean).toFixed(3)}`;
}
