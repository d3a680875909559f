import { likeForLike, type Difference } from '../figures/like-for-like.js';
import { DAY, type History } from './history.js';
import { noticedBefore, type Incident } from './incident.js';
import { BASELINE_HOURS, countSessions, MIN_SESSIONS, standardErrorOf, sumsWithout } from './window.js';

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

/** Whether, at `hour`, the slice is back near the baseline that the incident was raised against, or has no traffic. */
export function hasRecovered(
  history: History,
  incident: Incident,
  incidents: readonly Incident[],
  hour: number,
): boolean {
  const { metric, since, noticedAt } = incident;
  const [app, slice, baseline] = [new Map<string, string>(), incident.slice, incident.baselineSlice].map(
    (one) => history.find(one),
  );
  const due = WINDOWS.filter(([length, step]) => hour % step === 0 && hour - length >= noticedAt);
  if (!app || !slice) return due.some(([length]) => length >= MAX_QUIET_HOURS);

  const againstBaseline = (from: number, until: number): Difference => {
    const before = {
      sums: sumsWithout(
        noticedBefore(incident, incidents),
        history,
        metric,
        since - BASELINE_HOURS,
        since,
        noticedAt,
      ),
      combinations: baseline?.combinations ?? [],
    };
    const after = { sums: history.sums(metric, from, until), combinations: slice.combinations };
    const { stratifier } = history;
    return likeForLike(before, after, stratifier.by(stratifier.choose([...history.tags], before, after)));
  };

  return due.some(([length, , z]) => {
    const [during, lately] = [
      history.sums(metric, since, noticedAt),
      history.sums(metric, hour - length, hour),
    ];
    const sessions = countSessions(lately, slice);
    // A quiet weekend is no recovery, so the rest of the app must have had enough traffic for the slice to be missed.
    const expected = (countSessions(lately, app) * countSessions(during, slice)) / countSessions(during, app);
    if (sessions === 0) return expected >= MIN_SESSIONS || length >= MAX_QUIET_HOURS;
    if (sessions < MIN_SESSIONS) return false;

    // A drop is noticed when chance makes it look its worst, so take the cautious end of its interval.
    const fall = againstBaseline(since, Math.min(hour - length, since + BASELINE_HOURS));
    // The baseline is gone if it lay in weeks that expired under an earlier release.
    if (fall.weight === 0) return length >= BASELINE_HOURS;
    const drop = -fall.likeForLike - 2 * standardErrorOf(fall);
    const now = againstBaseline(hour - length, hour);
    const standardError = standardErrorOf(now);
    // Over weeks, a drop that was only chance fades away without the scores ever rising clearly.
    if (length >= 14 * DAY && now.likeForLike > -standardError / 2) return true;
    return now.likeForLike > -NEAR * drop && now.likeForLike + drop > z * standardError;
  });
}
