// Loads two sides' sessions from the panes, and picks the judge and the strata to compare them by.
import { readQuery } from '../../platform/store/sql.js';
import type { Store } from '../../platform/store/store.js';
import { Combinations } from './combinations.js';
import { likeForLike, SUMS_PER_COMBINATION, type Sample, type Strata } from './like-for-like.js';
import { parametersOf, type Selection } from './selection.js';
import { belongsTo, describeSlice, parseCombination, recordOf, type Slice } from './slice.js';
import { matchedShare } from './strata.js';

const SUMS_BETWEEN = readQuery('pipeline/figures/sql/sums-between');
/** If a tag alone leaves a smaller share of sessions with a match, the sides are different audiences. */
const MIN_SHARED = 0.5;
const VALUES_SHOWN = 10;

export interface Sides {
  before: Selection;
  after: Selection;
  judge?: string;
  /** Dimensions that must not form strata: the one being compared, and any that the user has named. */
  without?: readonly string[];
}

interface SumsRow {
  judge: string;
  app: string;
  combination: string;
  metric: string;
  last_pane: number;
  sessions: number;
  total: number;
  squares: number;
}
type Row = SumsRow & { dimensions: Slice };

interface Comparison {
  judge: string;
  index: Combinations;
  /** Helpfulness comes first. */
  metrics: Map<string, [before: Sample, after: Sample]>;
  strata: Strata;
  /** False if the sides share too little traffic to be compared like for like. */
  comparable: boolean;
  notes: string[];
}

/** Returns the reason instead if the sides cannot be compared at all. */
export async function loadComparison(store: Store, sides: Sides): Promise<Comparison | { refusal: string }> {
  const chosen: Row[][] = [];
  for (const selection of [sides.before, sides.after]) {
    const rows = (await rowsBetween(store, selection)).filter(
      ({ judge }) => (sides.judge ?? judge) === judge,
    );
    chosen.push(rows.filter(({ dimensions }) => belongsTo(dimensions, selection.slice)));
    if (chosen.at(-1)?.length === 0) return { refusal: whyEmpty(rows, selection, sides.judge) };
  }
  const [first = [], second = []] = chosen;
  const [earlier, later] = [judgesOf(first), judgesOf(second)];
  const [judge, ...others] = later.filter((one) => earlier.includes(one));
  if (judge === undefined) {
    return {
      refusal:
        `The sides have different judges (${earlier.join(', ')} against ${later.join(', ')}), whose scores cannot be compared. ` +
        'Score the first side again with the later judge.',
    };
  }

  const index = new Combinations();
  const indexed = [first, second].map((rows) =>
    rows
      .filter((row) => row.judge === judge)
      .map((row) => ({
        ...row,
        at: index.indexOf(JSON.stringify([row.app, row.combination]), () => row.dimensions),
      })),
  );
  const samplesOf = (metric: string): [Sample, Sample] => {
    const [before, after] = indexed.map((rows) => {
      const sums = new Float64Array(index.combinations.length * SUMS_PER_COMBINATION);
      for (const row of rows)
        if (row.metric === metric)
          sums.set([row.sessions, row.total, row.squares], row.at * SUMS_PER_COMBINATION);
      return { sums, combinations: index.slices[0]?.combinations ?? [] };
    });
    return [before, after] as [Sample, Sample];
  };
  const [had = [], has = []] = indexed.map((rows) => [...new Set(rows.map(({ metric }) => metric))].sort());
  const names = new Set(['helpfulness', ...has.filter((metric) => had.includes(metric))]);
  const metrics = new Map([...names].map((metric) => [metric, samplesOf(metric)]));

  const { notes, ...matching } = chooseStrata(index, samplesOf('helpfulness'), sides.without ?? []);
  if (others.length > 0)
    notes.unshift(
      `These figures are from the latest judge, ${judge}. Both sides also have ${others.join(', ')}.`,
    );
  return { judge, index, metrics, notes, ...matching };
}

async function rowsBetween(store: Store, selection: Selection): Promise<Row[]> {
  const rows = await store.rows<SumsRow>(SUMS_BETWEEN, {
    ...parametersOf('', selection),
    app: selection.slice.get('app') ?? '',
  });
  return rows.map((row) => ({ ...row, dimensions: parseCombination(row.combination).set('app', row.app) }));
}

/** The judge that was used last comes first. */
function judgesOf(rows: readonly Row[]): string[] {
  return [
    ...new Set(
      rows
        .toSorted((a, b) => b.last_pane - a.last_pane || (a.judge < b.judge ? -1 : 1))
        .map(({ judge }) => judge),
    ),
  ];
}

function whyEmpty(rows: readonly Row[], { slice }: Selection, judge: string | undefined): string {
  const what = slice.size > 0 ? ` with ${describeSlice(recordOf(slice))}` : '';
  const reason = `No session${what} was scored${judge === undefined ? '' : ` by ${judge}`} in that time.`;
  for (const [name, value] of rows.length > 0 ? slice : []) {
    const values = [...new Set(rows.flatMap(({ dimensions }) => dimensions.get(name) ?? []))].sort();
    if (values.length === 0)
      return `${reason} None has a dimension called ${name}, or it has too many values to be counted.`;
    if (!values.includes(value))
      return `${reason} The values of ${name} include ${values.slice(0, VALUES_SHOWN).join(', ')}.`;
  }
  return reason;
}

function chooseStrata(
  { stratifier, tags, combinations }: Combinations,
  [before, after]: [Sample, Sample],
  without: readonly string[],
): Pick<Comparison, 'strata' | 'comparable' | 'notes'> {
  const candidates = ['app', ...tags].filter((name) => !without.includes(name));
  const used = stratifier.choose(candidates, before, after);
  const strata = stratifier.by(used);
  const leftOut = candidates.filter((name) => !used.includes(name));

  // A tag that one side never has was added or removed, and says nothing about who the users are.
  const isOn = ({ sums }: Sample, name: string): boolean =>
    combinations.some((combination, at) => combination.has(name) && sums[at * SUMS_PER_COMBINATION]);
  const dividing = leftOut.filter(
    (name) =>
      isOn(before, name) &&
      isOn(after, name) &&
      matchedShare(likeForLike(before, after, stratifier.by([name]))) < MIN_SHARED,
  );
  if (dividing.length > 0) {
    const note =
      `The sides share too little traffic to compare like for like: most of their sessions differ in ${dividing.join(' and ')}. ` +
      `The change may be only a difference between users. If ${dividing[0]} does not describe them, compare without it.`;
    return { strata, comparable: false, notes: [note] };
  }

  const notes =
    leftOut.length > 0
      ? [`Like for like ignores ${leftOut.join(', ')}, because too few sessions would have a match.`]
      : [];
  const difference = likeForLike(before, after, strata);
  for (const [name, { matched, sessions }] of Object.entries({
    first: difference.before,
    second: difference.after,
  }))
    if (matched < 0.8 * sessions)
      notes.push(
        `Like for like covers only the ${matched} of the ${name} side's ${sessions} sessions that have a match on the other.`,
      );
  return { strata, comparable: true, notes };
}
