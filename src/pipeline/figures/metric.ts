const CRITERION = 'criterion:';

/** The share of the judged replies that the judge failed on. */
export const FAILURE_SHARE = 'failure_share';

export const riseIsWorse = (metric: string): boolean => metric === FAILURE_SHARE;

const isCriterion = (name: string): boolean => !['helpfulness', 'clarity', FAILURE_SHARE].includes(name);

/** Panes call a criterion `criterion:NAME`. People see the bare name, unless it is that of another metric. */
export function publicMetric(metric: string): string {
  const name = metric.replace(CRITERION, '');
  return isCriterion(name) ? name : metric;
}

export function paneMetric(name: string): string {
  return isCriterion(name) && !name.startsWith(CRITERION) ? CRITERION + name : name;
}
