// Loads two sides' sessions from the panes, and picks the judge and the strata to compare them by.
import { byGroup } from '../../platform/runtime/groups.js';
import { readQuery } from '../../platform/store/sql.js';
import type { Store } from '../../platform/store/store.js';
import { Combinations } from './combinations.js';
import {
  countSessions,
  likeForLike,
  meanOf,
  SUMS_PER_COMBINATION,
  type Sample,
  type Strata,
} from './like-for-like.js';
import { FAILURE_SHARE } from './metric.js';
import { parametersOf, type Selection } from './selection.js';
import { inSharedDays, type Part } from './shared-days.js';
import { belongsTo, describeSlice, parseCombination, recordOf, type Slice } from './slice.js';
import { matchedShare, unmatchedShare } from './strata.js';

const SUMS_BETWEEN = readQuery('pipeline/figures/sql/sums-between');
/** If a tag alone leaves a smaller share of sessions with a match, the sides are different audiences. */
const MIN_SHARED = 0.5;
/** If more of a side's sessions have no match, they could hide a change. */
export const NOTABLY_UNMATCHED = 0.05;
const VALUES_SHOWN = 10;
const GROUPS_SHOWN = 3;

export interface Sides extends Part {
  judge?: string;
  /** Dimensions that must not form strata: the one being compared, and any that the user has named. */
  without?: readonly string[];
  /** The sides are two versions or models, which may have run side by side. */
  areReleases?: boolean;
  /** The slices of other incidents, whose concerns and causes are their own. */
  otherIncidents?: readonly Slice[];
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

export interface Comparison {
  judge: string;
  /** The periods that the figures cover. Where there are enough sessions, they are matched only within one. */
  parts: Part[];
  index: Combinations;
  /** Helpfulness comes first. */
  metrics: Map<string, [before: Sample, after: Sample]>;
  strata: Strata;
  /** The dimensions that form the strata. */
  matchedBy: string[];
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

  const whole = { before: sides.before, after: sides.after };
  const { parts, note } = sides.areReleases ? await inSharedDays(store, judge, whole) : { parts: [whole] };
  const index = new Combinations();
  const indexed: (Row & { at: number })[][] = [[], []];
  for (const [block, part] of parts.entries())
    for (const [side, selection] of [part.before, part.after].entries())
      for (const row of (part === whole ? chosen[side] : await rowsBetween(store, selection)) ?? []) {
        if (row.judge !== judge || !belongsTo(row.dimensions, selection.slice)) continue;
        const key = JSON.stringify([block, row.app, row.combination]);
        indexed[side]?.push({ ...row, at: index.indexOf(key, () => row.dimensions, block) });
      }
  const samplesOf = (metric: string): [Sample, Sample] => {
    const [before, after] = indexed.map((rows) => {
      const sums = new Float64Array(index.combinations.length * SUMS_PER_COMBINATION);
      for (const row of rows)
        if (row.metric === metric)
          sums.set([row.sessions, row.total, row.squares], row.at * SUMS_PER_COMBINATION);
      return { sums, combinations: index.whole.combinations };
    });
    return [before, after] as [Sample, Sample];
  };
  const [had = [], has = []] = indexed.map((rows) => [...new Set(rows.map(({ metric }) => metric))].sort());
  const hasFailures = indexed.flat().some(({ metric, total }) => metric === FAILURE_SHARE && total > 0);
  const names = [...new Set(['helpfulness', ...has])].filter(
    (name) => had.includes(name) && has.includes(name) && (name !== FAILURE_SHARE || hasFailures),
  );
  const metrics = new Map(names.map((metric) => [metric, samplesOf(metric)]));
  const [leading] = metrics.values();
  if (!leading) return { refusal: 'The judge failed on every reply of one side.' };

  const { notes, ...matching } = chooseStrata(index, leading, sides.without ?? []);
  if (!metrics.has('helpfulness'))
    notes.unshift('The judge failed on every reply of one side, so it has no scores.');
  if (note) notes.unshift(note);
  if (others.length > 0)
    notes.unshift(
      `These figures are from the latest judge, ${judge}. Both sides also have ${others.join(', ')}.`,
    );
  return { judge, parts, index, metrics, notes, ...matching };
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
  index: Combinations,
  [before, after]: [Sample, Sample],
  without: readonly string[],
): Pick<Comparison, 'strata' | 'matchedBy' | 'comparable' | 'notes'> {
  const { stratifier, tags, combinations } = index;
  const candidates = ['app', ...tags].filter((name) => !without.includes(name));
  const used = stratifier.choose(candidates, before, after);
  // Matching by period too is worth it only if nearly all sessions keep a match.
  const [byTags, byPeriod] = [stratifier.by(used), stratifier.withinBlocks(stratifier.by(used))];
  const unmatchedBy = (one: Strata): number => unmatchedShare(likeForLike(before, after, one));
  const strata =
    unmatchedBy(byPeriod) <= Math.max(NOTABLY_UNMATCHED, unmatchedBy(byTags)) ? byPeriod : byTags;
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
    return { strata, matchedBy: used, comparable: false, notes: [note] };
  }

  const notes =
    leftOut.length > 0
      ? [`Like for like ignores ${leftOut.join(', ')}, because too few sessions would have a match.`]
      : [];
  notes.push(
    ...describeUnmatched(index, used, 'first', before, after),
    ...describeUnmatched(index, used, 'second', after, before),
  );
  return { strata, matchedBy: used, comparable: true, notes };
}

/** Names the sessions of one side that like for like cannot cover, if they are many. */
function describeUnmatched(
  index: Combinations,
  dimensions: readonly string[],
  side: string,
  { sums, combinations }: Sample,
  other: Sample,
): string[] {
  const { ids } = index.stratifier.by(dimensions);
  const present = combinations.filter((one) => countSessions(other.sums, [one]));
  const matched = new Set(present.map((one) => ids[one]));
  const alone = combinations.filter((one) => countSessions(sums, [one]) && !matched.has(ids[one]));
  const [sessions, all] = [countSessions(sums, alone), countSessions(sums, combinations)];
  if (sessions <= NOTABLY_UNMATCHED * all) return [];

  // A value that the other side lacks altogether is the reason. Otherwise only the values together are new.
  const seen = new Map(
    dimensions.map((name) => [name, new Set(present.map((one) => index.combinations[one]?.get(name) ?? ''))]),
  );
  const nameOf = (one = 0): string => {
    const values = dimensions.map((name): [string, string] => [
      name,
      index.combinations[one]?.get(name) ?? '',
    ]);
    const lacking = values.filter(([name, value]) => !seen.get(name)?.has(value));
    return describeSlice(
      Object.fromEntries(lacking.length > 0 ? lacking : values.filter(([name]) => name !== 'app')),
    );
  };
  const groups = byGroup(alone, nameOf).sort((a, b) => countSessions(sums, b) - countSessions(sums, a));
  const values = groups.slice(0, GROUPS_SHOWN).map(([one]) => nameOf(one));
  return [
    `${sessions} of the ${side} side's ${all} sessions have no match on the other, so like for like leaves them out. ` +
      `Their mean is ${meanOf({ sums, combinations: alone }).toFixed(3)}, against ${meanOf({ sums, combinations }).toFixed(3)} for the whole side. ` +
      `They have ${[...values, ...(groups.length > GROUPS_SHOWN ? ['other values'] : [])].join(', or ')}.`,
  ];
}
