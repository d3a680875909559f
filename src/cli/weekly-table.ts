import { addDays, Calendar } from '../contract/week.js';
import { describeLeftOutTags, describeTags, knownTags } from '../figures/dimensions.js';
import {
  breakdownOf,
  readWeekly,
  weeksWithoutTraffic,
  type CriterionRow,
  type WeeklyQuery,
  type WeeklyRow,
} from '../figures/weekly.js';
import type { Store } from '../store/store.js';
import { weekTimezone } from '../store/week-timezone.js';
import { printCsvRow } from './csv.js';
import { count, fixed, print, printJson, say, table, type Cell } from './terminal.js';

type Column<Row> = [header: string, cell: (row: Row) => Cell];

const FIGURES: Column<WeeklyRow>[] = [
  ['completed', (row) => row.completed],
  ['failed', (row) => row.failed],
  ['skipped', (row) => row.skipped],
  ['coverage', (row) => `${Math.round(100 * (row.coverage ?? 0))}%`],
  ['helpfulness', (row) => withMargin(row.mean_helpfulness, row.helpfulness_low, row.helpfulness_high)],
  ['clarity', (row) => withMargin(row.mean_clarity, row.clarity_low, row.clarity_high)],
  ['alignment', (row) => fixed(row.mean_alignment)],
  ['confidence', (row) => fixed(row.mean_confidence)],
  ['conf. variance', (row) => fixed(row.confidence_variance, 4)],
];
const COST: Column<WeeklyRow> = ['cost, USD', ({ cost_usd }) => fixed(cost_usd, (cost_usd ?? 0) < 1 ? 4 : 2)];
const STATE: Column<WeeklyRow> = ['state', (row) => (row.closed ? 'closed' : 'open')];

const CRITERIA: Column<CriterionRow>[] = [
  ['completed', (row) => row.completed],
  ['mean', (row) => withMargin(row.mean, row.low, row.high)],
];

export async function printWeekly(
  store: Store,
  options: WeeklyQuery & { json?: boolean; csv?: boolean } = {},
): Promise<void> {
  const rows = await readWeekly<WeeklyRow & CriterionRow>(store, options);
  const leftOut = options.by === 'tag' && (await describeLeftOutTags(store, { tag: options.tag }));
  if (leftOut) say(leftOut);
  if (options.json) return printJson(rows);
  if (!rows[0]) return leftOut ? undefined : say(await whyEmpty(store, options));
  if (options.csv) {
    for (const row of [Object.keys(rows[0]), ...rows.map((one): Cell[] => Object.values(one))])
      await printCsvRow(row);
    return;
  }

  const { tag } = options;
  const keys = breakdownOf(options)
    .columns.filter((column) => column !== 'tag' || tag === undefined)
    .map((column): Column<WeeklyRow> => [
      { user_id: 'user', value: tag }[column as string] ?? column,
      (row) => row[column],
    ]);
  const cost = rows.some(({ cost_usd }) => cost_usd !== null) ? [COST] : [];
  const columns: Column<WeeklyRow & CriterionRow>[] = [
    ['week', (row) => row.week_start],
    ['judge', (row) => row.judge],
    ...keys,
    ...(options.by === 'criterion' ? CRITERIA : [...FIGURES, ...cost, STATE]),
  ];
  const lines = [...rows.map((row) => columns.map(([, cell]) => cell(row))), ...(await gaps(store, options))];
  await print(
    table(
      columns.map(([header]) => header),
      lines.sort(([a], [b]) => String(a).localeCompare(String(b))),
    ),
  );
}

async function whyEmpty(store: Store, { by, tag, app, judge }: WeeklyQuery): Promise<string> {
  if ((await readWeekly(store, {}, { limit: 1, offset: 0 })).length === 0)
    return 'There are no weekly figures yet.';
  if ((await readWeekly(store, { app, judge }, { limit: 1, offset: 0 })).length === 0)
    return 'No weekly figures match. `weekly --by app` lists the apps and judges that have some.';
  if (by === 'criterion')
    return 'No reflection in these weeks has a criterion. A rubric (JUDGE_RUBRIC) adds them.';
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
