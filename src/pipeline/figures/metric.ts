// What metrics are called. Panes prefix a criterion's name and that of a metric of whole sessions. People see the bare name.
const CRITERION = 'criterion:';
const SESSION = 'session:';

/** The share of the judged replies that the judge failed on. */
export const FAILURE_SHARE = 'failure_share';
export const RESOLUTION = `${SESSION}resolution`;
/** The share of sessions with a signal. */
export const STRUGGLE = `${SESSION}struggle`;

/** These take the name that panes have. */
export const riseIsWorse = (metric: string): boolean => metric === FAILURE_SHARE || metric === STRUGGLE;
export const isOfSessions = (metric: string): boolean => metric.startsWith(SESSION);

const isCriterion = (name: string): boolean => !['helpfulness', 'clarity', FAILURE_SHARE].includes(name);

/** A name keeps its prefix if another metric has the bare one. Against a session's metric, a criterion among `others` has it. */
export function publicMetric(metric: string, others: readonly string[] = []): string {
  if (isOfSessions(metric))
    return others.includes(metric.replace(SESSION, CRITERION)) ? metric : metric.replace(SESSION, '');
  const name = metric.replace(CRITERION, '');
  return isCriterion(name) ? name : metric;
}

export function paneMetric({ metric, of_sessions }: { metric: string; of_sessions?: boolean }): string {
  if (of_sessions) return SESSION + metric.replace(SESSION, '');
  return isCriterion(metric) && !metric.startsWith(CRITERION) ? CRITERION + metric : metric;
}
