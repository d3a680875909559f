import { countSessions } from '../figures/like-for-like.js';
import { FAILURE_SHARE, publicMetric } from '../figures/metric.js';
import type { Series } from './histories.js';
import { DAY, type History } from './history.js';
import { BASELINE_HOURS, MIN_BASELINE, SHORTEST_WINDOW } from './window.js';

/** A series without traffic for this long is not worth mentioning. */
const RECENT_HOURS = 7 * DAY;

export interface NotWatched {
  judge: string;
  app: string;
  /** Null if none of the app's metrics is watched. */
  metric: string | null;
  reason: string;
}

/** The series that have had traffic lately, but whose baseline is too short to alert against at `hour`. */
export function notWatchedAmong(all: readonly Series[], hour: number): NotWatched[] {
  return all.flatMap(({ judge, app, history }): NotWatched[] => {
    const earlier = all.find((other) => other.app === app && other.history.firstHour < history.firstHour);
    const cause = earlier
      ? ` The judge has changed, and ${earlier.judge}'s scores cannot serve as its baseline.`
      : '';
    const reason = whyNot(history, 'helpfulness', hour);
    if (reason) return [{ judge, app, metric: null, reason: reason + cause }];
    return history.metrics.flatMap((metric) => {
      const own = whyNot(history, metric, hour);
      return own ? { judge, app, metric: publicMetric(metric, history.allMetrics), reason: own } : [];
    });
  });
}

function whyNot(history: History, metric: string, hour: number): string | undefined {
  // An app whose every reply the judge fails on has no scores, and must be listed all the more.
  if (
    ![metric, ...(metric === 'helpfulness' ? [FAILURE_SHARE] : [])].some((one) =>
      history.hasSessions(one, hour - RECENT_HOURS, hour),
    )
  )
    return undefined;
  const end = hour - SHORTEST_WINDOW;
  const sessions = countSessions(history.sums(metric, end - BASELINE_HOURS, end), history.whole.combinations);
  if (sessions < MIN_BASELINE.sessions)
    return `Its baseline has ${sessions} of the ${MIN_BASELINE.sessions} sessions that it needs.`;
  return history.firstHour > end - MIN_BASELINE.hours
    ? 'Its baseline does not cover a whole day yet.'
    : undefined;
}

export function describeNotWatched({ judge, app, metric, reason }: NotWatched): string {
  return `${metric === null ? 'The app' : `${metric} in`} ${app} is not watched under ${judge}. ${reason}`;
}

export function describeTagNotWatched({
  app,
  tag,
  reason,
}: Record<'app' | 'tag' | 'reason', string>): string {
  return `The tag ${tag} in ${app} is not watched. ${reason}`;
}
