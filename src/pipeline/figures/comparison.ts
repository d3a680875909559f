// Loads two sides' sessions from the panes, and picks the judge and the strata to compare them by.
import { byGroup } from '../../platform/runtime/groups.js';
import type { Store } from '../../platform/store/store.js';
import { correctionOf, differenceInCells, type SampleInCells } from './cell-effects.js';
import { Combinations } from './combinations.js';
import {
  countSessions,
  likeForLike,
  meanOf,
  SUMS_PER_COMBINATION,
  type Difference,
  type Sample,
  type Strata,
} from './like-for-like.js';
import { FAILURE_SHARE } from './metric.js';
import { inWeeksOfUse, type Selection } from './selection.js';
import { indexed, judgesOf, sumsBetween, type SumsRow } from './session-sums.js';
import { inSharedDays, type Part } from './shared-days.js';
import { describeSlice, recordOf, SUBJECT, type Slice, type SubjectNames } from './slice.js';
import { matchedShare, unmatchedShare } from './strata.js';
import { readSubjectNames } from './subject-names.js';

/** If a tag alone leaves a smaller share of sessions with a match, the sides are different audiences. */
const MIN_SHARED = 0.5;
/** If more of a side's sessions have no match, they could hide a change. */
export const NOTABLY_UNMATCHED = 0.05;
/** A subject with fewer sessions may be missing from the other side by chance. */
const MIN_ONE_SIDED = 10;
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

export interface Comparison {
  judge: string;
  /** The periods that the figures cover. Where there are enough sessions, they are matched only within one. */
  parts: Part[];
  index: Combinations;
  /** Helpfulness comes first. */
  metrics: Map<string, [before: SampleInCells, after: SampleInCells]>;
  strata: Strata;
  /** Whether the sides are corrected for what people asked. */
  usesCells: boolean;
  names: SubjectNames;
  /** The dimensions that form the strata. */
  matchedBy: string[];
  /** False if the sides share too little traffic to be compared like for like. */
  comparable: boolean;
  notes: string[];
}

/** Returns the reason instead if the sides cannot be compared at all. */
export async function loadComparison(store: Store, sides: Sides): Promise<Comparison | { refusal: string }> {
  const names = await readSubjectNames(store, sides.after.slice.get('app'));
  const chosen: SumsRow[][] = [];
  const read = (selection: Selection): Promise<SumsRow[]> => sumsBetween(store, selection, sides.judge);
  const whole = {
    before: await inWeeksOfUse(store, sides.before),
    after: await inWeeksOfUse(store, sides.after),
  };
  for (const side of ['before', 'after'] as const) {
    const selection = sides[side];
    chosen.push(await read(whole[side]));
    if (chosen.at(-1)?.length !== 0) continue;
    const ofApp = await read({
      ...selection,
      slice: new Map([...selection.slice].filter(([name]) => name === 'app')),
    });
    return { refusal: whyEmpty(ofApp, selection, sides.judge, names) };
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

  const { parts, note } = sides.areReleases ? await inSharedDays(store, judge, whole) : { parts: [whole] };
  const used: (SumsRow & { block: number })[][] = [[], []];
  for (const [block, part] of parts.entries())
    for (const [side, selection] of [part.before, part.after].entries())
      for (const row of (part === whole ? chosen[side] : await read(selection)) ?? [])
        if (row.judge === judge) used[side]?.push(Object.assign(row, { block }));
  const index = new Combinations();
  const samplesOf = indexed(index, used);
  const [had = [], has = []] = used.map((rows) => [...new Set(rows.map(({ metric }) => metric))].sort());
  const hasFailures = used.flat().some(({ metric, total }) => metric === FAILURE_SHARE && total > 0);
  const metrics = new Map(
    [...new Set(['helpfulness', ...has])]
      .filter((name) => had.includes(name) && has.includes(name) && (name !== FAILURE_SHARE || hasFailures))
      .map((metric) => [metric, samplesOf(metric)]),
  );
  const [leading] = metrics.values();
  if (!leading) return { refusal: 'The judge failed on every reply of one side.' };

  const { notes, ...matching } = chooseStrata(index, leading, sides.without ?? [], names);
  if (!metrics.has('helpfulness'))
    notes.unshift('The judge failed on every reply of one side, so it has no scores.');
  if (note) notes.unshift(note);
  if (others.length > 0)
    notes.unshift(
      `These figures are from the latest judge, ${judge}. Both sides also have ${others.join(', ')}.`,
    );
  return { judge, parts, index, metrics, notes, names, ...matching };
}

/** The like-for-like difference of two samples of a comparison. */
export function differenceOf(
  { index, strata, usesCells }: Comparison,
  before: SampleInCells,
  after: SampleInCells,
): Difference {
  return usesCells ? differenceInCells(index, before, after, strata) : likeForLike(before, after, strata);
}

function whyEmpty(
  rows: readonly SumsRow[],
  { slice }: Selection,
  judge: string | undefined,
  names: SubjectNames,
): string {
  const what = slice.size > 0 ? ` with ${describeSlice(recordOf(slice), names)}` : '';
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
  [before, after]: [SampleInCells, SampleInCells],
  without: readonly string[],
  names: SubjectNames,
): Pick<Comparison, 'strata' | 'matchedBy' | 'usesCells' | 'comparable' | 'notes'> {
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
    return { strata, matchedBy: used, usesCells: false, comparable: false, notes: [note] };
  }

  const notes =
    leftOut.length > 0
      ? [`Like for like ignores ${leftOut.join(', ')}, because too few sessions would have a match.`]
      : [];
  const wantsCells = index.cells > 0 && !without.includes(SUBJECT) && !without.includes('app');
  const usesCells = wantsCells && correctionOf(index, before, after, strata) !== undefined;
  if (wantsCells && !usesCells)
    notes.push(
      'Like for like ignores what people asked about, because too few sessions have a subject that both sides share.',
    );
  const apart = wantsCells ? oneSidedSubjects(index, before, after) : [];
  const groups = stratifier.apart(byTags, apart);
  const unmatched = {
    index,
    dimensions: apart.length > 0 ? [...used, SUBJECT] : used,
    strata: groups,
    names,
  };
  notes.push(
    ...describeUnmatched(unmatched, 'first', before, after),
    ...describeUnmatched(unmatched, 'second', after, before),
  );
  return {
    strata: stratifier.apart(strata, apart),
    matchedBy: usesCells ? [...used, SUBJECT] : used,
    usesCells,
    comparable: true,
    notes,
  };
}

/** The combinations of each subject that only one side has, and has often. Its scores may be a regression, so they are not mix. */
function oneSidedSubjects(index: Combinations, before: Sample, after: Sample): number[][] {
  const subjectOf = (one = 0): string => index.combinations[one]?.get(SUBJECT) ?? '';
  return byGroup(index.whole.combinations, subjectOf).filter((own) => {
    const [a = 0, b = 0] = [before, after].map(({ sums }) => countSessions(sums, own));
    return subjectOf(own[0]) !== '' && Math.min(a, b) === 0 && Math.max(a, b) >= MIN_ONE_SIDED;
  });
}

/** Names the sessions of one side that like for like cannot cover, if they are many. */
function describeUnmatched(
  {
    index,
    dimensions,
    strata: { ids },
    names,
  }: { index: Combinations; dimensions: readonly string[]; strata: Strata; names: SubjectNames },
  side: string,
  { sums, combinations }: Sample,
  other: Sample,
): string[] {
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
      names,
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
