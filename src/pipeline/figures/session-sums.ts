// Reads the sums of a period's sessions from the panes.
import { readQuery } from '../../platform/store/sql.js';
import type { Store } from '../../platform/store/store.js';
import type { SampleInCells } from './cell-effects.js';
import type { Combinations } from './combinations.js';
import { addUp, type Entries } from './like-for-like.js';
import { parametersOf, type Selection } from './selection.js';
import { belongsTo, parseCombination, SUBJECT, type Slice } from './slice.js';

const SUMS_BETWEEN = readQuery('pipeline/figures/sql/sums-between');

export interface SumsRow {
  judge: string;
  app: string;
  combination: string;
  /** The combination's values, and the app. */
  dimensions: Slice;
  metric: string;
  last_pane: number;
  sessions: number;
  total: number;
  /** Four numbers for each cell: its id, its sessions, and the sum of their means and of the squares. */
  by_cell: number[];
}

/**
 * The rows of a selection, under one judge or all. Naming `only` some metrics also gives fewer rows for each: all models
 * and versions are added up together unless the slice names one, and no metric but helpfulness has cells.
 */
export async function sumsBetween(
  store: Store,
  selection: Selection,
  judge: string | undefined,
  only: readonly string[] = [],
): Promise<SumsRow[]> {
  const rows = await store.rows<Omit<SumsRow, 'dimensions'>>(SUMS_BETWEEN, {
    ...parametersOf('', selection),
    only: only.join(' '),
  });
  const parsed = new Map<string, Slice>();
  return rows
    .filter((row) => (judge ?? row.judge) === row.judge)
    .map((row) => {
      const key = row.combination + row.app;
      const dimensions = parsed.get(key) ?? parseCombination(row.combination).set('app', row.app);
      parsed.set(key, dimensions);
      return Object.assign(row, { dimensions });
    })
    .filter(({ dimensions }) => belongsTo(dimensions, selection.slice));
}

/** The judge that was used last comes first. */
export function judgesOf(rows: readonly SumsRow[]): string[] {
  const latest = new Map<string, number>();
  for (const { judge, last_pane } of rows) latest.set(judge, Math.max(last_pane, latest.get(judge) ?? 0));
  return [...latest]
    .sort(([a, first], [b, second]) => second - first || (a < b ? -1 : 1))
    .map(([judge]) => judge);
}

/** Adds both sides' rows to `index`, and returns the function that gives a metric's two samples. A block is a period. */
export function indexed(
  index: Combinations,
  sides: readonly (readonly (SumsRow & { block?: number })[])[],
): (metric: string) => [before: SampleInCells, after: SampleInCells] {
  // Where other apps have cells, the values of an app's own tag `subject` serve as its cells.
  const hasCells = sides.some((rows) =>
    rows.some(({ by_cell }) => by_cell.some((id, at) => at % 4 === 0 && id > 0)),
  );
  const ownCell = (dimensions: Slice): string | 0 =>
    hasCells && dimensions.get(SUBJECT) ? `tag ${dimensions.get(SUBJECT)}` : 0;
  const entriesOfSides = sides.map((rows) => {
    const ofMetrics = new Map<string, Entries>();
    for (const { block = 0, app, combination, dimensions, metric, by_cell } of rows) {
      const entries = ofMetrics.get(metric) ?? [];
      ofMetrics.set(metric, entries);
      const own = index.indexOf(`${block} ${combination} ${app}`, () => dimensions, block);
      for (let at = 0; at < by_cell.length; at += 4)
        entries.push(
          own,
          index.indexOfCell((by_cell[at] as number) || ownCell(dimensions), app),
          by_cell[at + 1] as number,
          by_cell[at + 2] as number,
          by_cell[at + 3] as number,
        );
    }
    return ofMetrics;
  });
  const sampleOf = (metric: string, side: number): SampleInCells => {
    const entries = entriesOfSides[side]?.get(metric) ?? [];
    return {
      entries: [entries],
      sums: addUp([entries], index.combinations.length),
      combinations: index.whole.combinations,
    };
  };
  return (metric) => [sampleOf(metric, 0), sampleOf(metric, 1)];
}
