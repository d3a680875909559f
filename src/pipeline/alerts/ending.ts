// Follows an open incident: whose it is now, how they score, and whether it has ended.
import type { EndReason } from '../../contract/alert.js';
import { byGroup } from '../../platform/runtime/groups.js';
import { differenceInCells, type SampleInCells } from '../figures/cell-effects.js';
import { NOTABLY_UNMATCHED } from '../figures/comparison.js';
import { countSessions, meanOf, type Difference, type Sums } from '../figures/like-for-like.js';
import { FAILURE_SHARE, RESOLUTION, STRUGGLE } from '../figures/metric.js';
import { isTag, SUBJECT, type Slice } from '../figures/slice.js';
import { DAY, MIN_SESSIONS, type History } from './history.js';
import { combinationsOf, noticedBefore, type Incident } from './incident.js';
import { BASELINE_HOURS, entriesWithout, standardErrorOf } from './window.js';

/** Each window's length, how often it is checked, and by how many standard errors the scores must have risen in it. */
const WINDOWS = [
  [6, 1, 3.5],
  [DAY, 3, 3.5],
  [3 * DAY, 6, 3.5],
  [7 * DAY, DAY, 3],
  [14 * DAY, DAY, 2.5],
  [28 * DAY, DAY, 2],
] as const;
/** The share of the drop that may remain. */
const NEAR = 0.25;
/** A slice has stopped if it has no session for this long, whatever the rest of the app does. */
const MAX_QUIET_HOURS = 7 * DAY;
/** A model or version has been replaced if no more than this share of its sessions is left. */
const STRAGGLERS = 0.02;
/** A successor must be known before it can raise an alert of its own, so it takes less evidence. */
const SUCCESSOR = {
  sessions: 5,
  z: 2.5,
  earlierShare: 0.2,
  hours: [1, 2, 3, 6, 12, DAY, 3 * DAY, 7 * DAY, 28 * DAY],
};

/** Why the incident has ended at `hour`, or undefined if it has not. */
export function endOf(
  history: History,
  incident: Incident,
  incidents: readonly Incident[],
  hour: number,
  otherJudges: readonly History[],
): EndReason | undefined {
  const { since, noticedAt } = incident;
  const [app, hit] = [history.whole.combinations, combinationsOf(incident, history)];
  for (const [length, step, z] of WINDOWS) {
    const from = hour - length;
    if (hour % step !== 0 || from < noticedAt) continue;
    const [during, lately] = [history.judged(since, noticedAt), history.judged(from, hour)];
    const sessions = countSessions(lately, hit);
    if (countSessions(lately, app) === 0) {
      const elsewhere = otherJudges.map((other) =>
        countSessions(other.judged(from, hour), other.whole.combinations),
      );
      if (Math.max(...elsewhere) >= (length < MAX_QUIET_HOURS ? MIN_SESSIONS : 1)) return 'judge_changed';
    }

    // While no subjects are being found, the sessions without one may well be the incident's.
    const unknown =
      history.cells > 0 && incident.slice.has(SUBJECT) ? history.find(new Map([[SUBJECT, '']])) : [];
    const unknownIn = (sums: Sums): number => countSessions(sums, unknown) / countSessions(sums, app) || 0;
    const mayBeHidden = 2 * unknownIn(lately) > 1 + unknownIn(during);

    const expected = countSessions(lately, app) * usualShare(history, incident, from, hour);
    const isGone =
      !mayBeHidden &&
      sessions <= STRAGGLERS * expected &&
      (expected >= MIN_SESSIONS || length >= MAX_QUIET_HOURS);
    const heir = isGone ? heirOf(history, incident, during, lately) : undefined;
    if (isGone && !heir && sessions === 0) return 'no_traffic';
    if (scoresWell(history, incident, incidents, heir ? history.find(heir.slice) : hit, { from, hour, z }))
      return 'recovered';
  }
  return undefined;
}

/**
 * The share of the app's sessions that the incident's users would have in these hours. A quiet night or weekend proves
 * nothing, so it is no more than they had at that time of the day and of the week.
 */
function usualShare(history: History, incident: Incident, from: number, until: number): number {
  const { since, noticedAt, baselineSlice } = incident;
  const [app, hit, people] = [
    history.whole.combinations,
    combinationsOf(incident, history),
    history.find(baselineSlice),
  ];
  const share = (sums: Sums, part: readonly number[], whole: readonly number[]): number =>
    countSessions(sums, part) / countSessions(sums, whole);
  const earlier = (hours: number): Sums => history.judged(from - hours, until - hours);
  const during = history.judged(since, noticedAt);
  const byWeek = share(earlier(7 * DAY), people, app) * share(during, hit, people);
  const byDay = until - from < DAY ? share(earlier(DAY), hit, app) || 0 : NaN;
  return Math.min(...[share(during, hit, app) || 0, byWeek, byDay].filter((one) => !Number.isNaN(one)));
}

/** Whether the sessions of these combinations are back near the baseline that the incident was raised against. */
function scoresWell(
  history: History,
  incident: Incident,
  incidents: readonly Incident[],
  combinations: readonly number[],
  { from, hour, z }: Record<'from' | 'hour' | 'z', number>,
): boolean {
  const { metric, since, noticedAt, means } = incident;
  const [baseline, recent] = means;
  const mayRemain = NEAR * (baseline - recent);
  const hit = combinationsOf(incident, history);
  const lately = history.sampleOf(history.entries(metric, from, hour), combinations);
  if (countSessions(lately.sums, combinations) < MIN_SESSIONS) return false;
  const scoredShare = (start: number, end: number, own: readonly number[]): number =>
    metric === RESOLUTION
      ? countSessions(history.sums(metric, start, end), own) /
        countSessions(history.sums(STRUGGLE, start, end), own)
      : meanOf({ sums: history.sums(FAILURE_SHARE, start, end), combinations: own });
  const [judgedBefore, judgedNow] = [
    scoredShare(since, noticedAt, hit),
    scoredShare(from, hour, combinations),
  ];
  // The mean must not have risen only because the judge now fails on the bad replies.
  const moreFailures = (Number.isNaN(judgedBefore) ? 1 : judgedBefore) - judgedNow;
  if (moreFailures * baseline > mayRemain) return false;

  const during = history.sampleOf(
    history.entries(metric, since, Math.min(from, since + BASELINE_HOURS)),
    hit,
  );
  const [fall, now] = [during, lately].map((sample) =>
    againstBaseline(history, incident, incidents, sample),
  ) as [Difference, Difference];
  const isMeanBack = meanOf(lately) > baseline - mayRemain;
  // The baseline's sessions have expired, or the drop has gone from the past too, as after a redrive.
  if (fall.weight === 0 || -fall.likeForLike < mayRemain / 2) return isMeanBack;
  if (now.after.matched < (1 - NOTABLY_UNMATCHED) * now.after.sessions && !isMeanBack) return false;
  // A drop is noticed when chance makes it look its worst, so take the cautious end of its interval.
  const drop = -fall.likeForLike - 2 * standardErrorOf(fall);
  // A window that was lucky has little variance of its own.
  const standardError = standardErrorOf(now, fall.after.variance);
  // Over weeks, a drop that was only chance fades away without the scores ever rising clearly.
  if (hour - from >= 14 * DAY && now.likeForLike > -standardError / 2) return true;
  return now.likeForLike > -NEAR * drop && now.likeForLike + drop > z * standardError;
}

function againstBaseline(
  history: History,
  incident: Incident,
  incidents: readonly Incident[],
  after: SampleInCells,
): Difference {
  const { metric, since, noticedAt, baselineSlice } = incident;
  const before = history.sampleOf(
    entriesWithout(
      noticedBefore(incident, incidents),
      history,
      metric,
      since - BASELINE_HOURS,
      since,
      noticedAt,
    ),
    history.find(baselineSlice),
  );
  const { stratifier } = history;
  return differenceInCells(
    history,
    before,
    after,
    stratifier.by(stratifier.choose(history.tags, before, after)),
  );
}

/**
 * A new model or version that is taking over the incident's users at `hour`, and scores about as low. One that already
 * had users of its own keeps its own baseline.
 */
export function successorOf(
  history: History,
  incident: Incident,
  incidents: readonly Incident[],
  hour: number,
): Slice | undefined {
  const {
    metric,
    slice,
    since,
    noticedAt,
    means: [baseline, recent],
  } = incident;
  if (peopleOf(incident).size === slice.size) return undefined;
  const during = history.judged(since, noticedAt);
  for (const length of SUCCESSOR.hours) {
    const from = Math.max(noticedAt, hour - length);
    const earlier = Math.max(since, from - Math.max(length, DAY));
    const heir = heirOf(history, incident, history.judged(earlier, from), history.judged(from, hour));
    const combinations = heir?.isTakingOver ? history.find(heir.slice) : undefined;
    if (
      heir &&
      combinations &&
      countSessions(during, combinations) <=
        SUCCESSOR.earlierShare * countSessions(during, history.find(slice))
    ) {
      const now = againstBaseline(
        history,
        incident,
        incidents,
        history.sampleOf(history.entries(metric, from, hour), combinations),
      );
      const drop = Math.max(SUCCESSOR.z * standardErrorOf(now), (baseline - recent) / 2);
      if (now.after.matched >= SUCCESSOR.sessions && -now.likeForLike > drop) return heir.slice;
    }
    if (from === noticedAt) break;
  }
  return undefined;
}

/** The incident's slice without its model and version. */
const peopleOf = ({ slice }: Incident): Slice => new Map([...slice].filter(([name]) => isTag(name)));

/**
 * Among sessions with the incident's tags, the model or version whose share grew most from `before` to `after`.
 * It is taking over if the incident's own share fell to match.
 */
function heirOf(
  history: History,
  incident: Incident,
  before: Sums,
  after: Sums,
): { slice: Slice; isTakingOver: boolean } | undefined {
  const people = history.find(peopleOf(incident));
  const [n0, n1] = [countSessions(before, people), countSessions(after, people)];
  const growthOf = (combinations: readonly number[]): number =>
    countSessions(after, combinations) / n1 - (countSessions(before, combinations) / n0 || 0);
  const sliceOf = (combination = 0): Slice =>
    new Map(
      [...incident.slice.keys()].map((name) => [name, history.combinations[combination]?.get(name) ?? '']),
    );
  const hit = new Set(combinationsOf(incident, history));
  const [heir] = byGroup(
    people.filter((one) => !hit.has(one) && countSessions(before, [one]) + countSessions(after, [one]) > 0),
    (one) => JSON.stringify([...sliceOf(one)]),
  )
    .map((combinations) => ({ slice: sliceOf(combinations[0]), growth: growthOf(combinations) }))
    .filter(({ growth }) => growth > 0)
    .sort((a, b) => b.growth - a.growth);
  if (!heir) return undefined;
  const share = (countSessions(before, [...hit]) + countSessions(after, [...hit])) / (n0 + n1);
  const chance = 2 * Math.sqrt(share * (1 - share) * (1 / n0 + 1 / n1));
  return { slice: heir.slice, isTakingOver: -growthOf([...hit]) > Math.max(heir.growth / 2, chance) };
}

/** The incident's latest sessions: those of a day, or of as much longer as gives enough of them. */
export function latestOf(
  history: History,
  incident: Incident,
  hour: number,
): { mean: number; sessions: number; from: number } | undefined {
  const combinations = combinationsOf(incident, history);
  let latest;
  for (const [length] of WINDOWS.slice(1)) {
    const from = Math.max(incident.since, hour - length);
    const sums = history.sums(incident.metric, from, hour);
    const sessions = countSessions(sums, combinations);
    if (sessions > (latest?.sessions ?? 0)) latest = { mean: meanOf({ sums, combinations }), sessions, from };
    if (sessions >= MIN_SESSIONS) break;
  }
  return latest;
}
