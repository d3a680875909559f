import { DIMENSIONS, type Dimension, type WeeklyRow } from '../metrics/weekly.js';
import { fixed, print, printJson, say, table } from './terminal.js';

export async function printWeekly(
  rows: WeeklyRow[],
  { json, by }: { json?: boolean; by?: Dimension } = {},
): Promise<void> {
  if (json) return printJson(rows);
  if (rows.length === 0) return say('There are no weekly figures yet.');
  const header = ['week', 'judge', ...(by ? [by] : []), 'completed', 'failed', 'skipped'];
  await print(
    table(
      [...header, 'helpfulness', 'clarity', 'alignment', 'confidence', 'conf. variance', 'state'],
      rows.map((row) => [
        row.week_start,
        row.judge,
        ...(by ? [row[DIMENSIONS[by]]] : []),
        row.completed,
        row.failed,
        row.skipped,
        fixed(row.mean_helpfulness),
        fixed(row.mean_clarity),
        fixed(row.mean_alignment),
        fixed(row.mean_confidence),
        fixed(row.confidence_variance, 4),
        row.closed ? 'closed' : 'open',
      ]),
    ),
  );
}
