// Reads the sums of a period's sessions from the panes.
import { readQuery } from '../../platform/store/sql.js';
import type { Store } from '../../platform/store/store.js';
import type { SampleInCells } from './cell-effects.js';
import type { Combinations } from './combinations.js';
import { addUp } from './like-for-like.js';
import { parametersOf, type Selection } from './selection.js';
import { belongsTo, parseCombination, SUBJECT, type Slice } from './slice.js';

const SUMS_BETWEEN = readQuery('pipeline/figures/sql/sums-between');

export interface SumsRow {
  judge: string;
  app: string;
  combination: string;
  /** The combination's values, and the app. */
  dimensions: Slice;
  cell: number;
  metric: string;
  last_pane: number;
  sessions: number;
  total: number;
  squares: number;
}

/** The rows of the selection's app and times. `inSlice` keeps those of its slice. */
export async function sumsBetween(store: Store, selection: Selection): Promise<SumsRow[]> {
  const rows = await store.rows<Omit<SumsRow, 'dimensions'>>(SUMS_BETWEEN, {
    ...parametersOf('', selection),
    app: selection.slice.get('app') ?? '',
  });
  const parsed = new Map<string, Slice>();
  return rows.map((row) => {
    const key = row.combination + row.app;
    const dimensions = parsed.get(key) ?? parseCombination(row.combination).set('app', row.app);
    parsed.set(key, dimensions);
    return Object.assign(row, { dimensions });
  });
}

export function inSlice(rows: readonly SumsRow[], { slice }: Selection): SumsRow[] {
  return rows.filter(({ dimensions }) => belongsTo(dimensions, slice));
}

/** The judge that was used last comes first. */
export function judgesOf(rows: readonly SumsRow[]): string[] {
  const latestFirst = rows.toSorted((a, b) => b.last_pane - a.last_pane || (a.judge < b.judge ? -1 : 1));
  return [...new Set(latestFirst.map(({ judge }) => judge))];
}

/** Adds both sides' rows to `index`, and returns the function that gives a metric's two samples. A block is a period. */
export function indexed(
  index: Combinations,
  sides: readonly (readonly (SumsRow & { block?: number })[])[],
): (metric: string) => [before: SampleInCells, after: SampleInCells] {
  // Where other apps have cells, the values of an app's own tag `subject` serve as its cells.
  const hasCells = sides.some((rows) => rows.some(({ cell }) => cell > 0));
  const ownCell = (dimensions: Slice): string | 0 =>
    hasCells && dimensions.get(SUBJECT) ? `tag ${dimensions.get(SUBJECT)}` : 0;
  const places = sides.map((rows) =>
    rows.map(({ block = 0, app, combination, dimensions, cell }) => [
      index.indexOf(`${block} ${combination} ${app}`, () => dimensions, block),
      index.indexOfCell(cell || ownCell(dimensions), app),
    ]),
  );
  const sampleOf = (metric: string, side: number): SampleInCells => {
    const entries = (sides[side] ?? []).flatMap((row, at) =>
      row.metric === metric ? [...(places[side]?.[at] ?? []), row.sessions, row.total, row.squares] : [],
    );
    return {
      entries: [entries],
      sums: addUp([entries], index.combinations.length),
      combinations: index.whole.combinations,
    };
  };
  return (metric) => [sampleOf(metric, 0), sampleOf(metric, 1)];
}
