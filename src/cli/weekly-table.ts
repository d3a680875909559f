import { addDays, Calendar } from '../contract/week.js';
import {
  DIMENSIONS,
  readWeekly,
  weeksWithoutTraffic,
  type WeeklyQuery,
  type WeeklyRow,
} from '../figures/weekly.js';
import type { Store } from '../store/store.js';
import { weekTimezone } from '../store/week-timezone.js';
import { printCsvRow } from './csv.js';
import { count, fixed, print, printJson, say, table, type Cell } from './terminal.js';

export async function printWeekly(
  store: Store,
  options: WeeklyQuery & { json?: boolean; csv?: boolean } = {},
): Promise<void> {
  const rows = await readWeekly(store, options);
  if (options.json) return printJson(rows);
  if (!rows[0]) return say('There are no weekly figures yet.');
  if (options.csv) {
    for (const row of [Object.keys(rows[0]), ...rows.map((one): Cell[] => Object.values(one))])
      await printCsvRow(row);
    return;
  }

  const { by } = options;
  const lines = rows.map((row): Cell[] => [
    row.week_start,
    row.judge,
    ...(by ? [row[DIMENSIONS[by]]] : []),
    row.completed,
    row.failed,
    row.skipped,
    `${Math.round(100 * (row.coverage ?? 0))}%`,
    withMargin(row, 'helpfulness'),
    withMargin(row, 'clarity'),
    fixed(row.mean_alignment),
    fixed(row.mean_confidence),
    fixed(row.confidence_variance, 4),
    row.closed ? 'closed' : 'open',
  ]);
  const thisWeek = new Calendar((await weekTimezone(store)) ?? 'UTC').weekOf(Date.now());
  const quiet = await weeksWithoutTraffic(store, options, thisWeek);
  for (const week of quiet.filter((one) => !quiet.includes(addDays(one, -7)))) {
    let length = 1;
    while (quiet.includes(addDays(week, 7 * length))) length += 1;
    lines.push([week, `no traffic for ${count(length, 'week')}`]);
  }
  const header = [
    'week',
    'judge',
    ...(by ? [by] : []),
    'completed',
    'failed',
    'skipped',
    'coverage',
    'helpfulness',
    'clarity',
  ];
  await print(
    table(
      [...header, 'alignment', 'confidence', 'conf. variance', 'state'],
      lines.sort(([a], [b]) => String(a).localeCompare(String(b))),
    ),
  );
}

/** Formats a mean with its margin of error: the distance to the farther end of its 95% interval. */
function withMargin(row: WeeklyRow, score: 'helpfulness' | 'clarity'): string | undefined {
  const [mean, low, high] = [row[`mean_${score}`], row[`${score}_low`], row[`${score}_high`]];
  if (mean === null || low === null || high === null) return fixed(mean);
  return `${mean.toFixed(3)} ±${Math.max(mean - low, high - mean).toFixed(3)}`;
}
