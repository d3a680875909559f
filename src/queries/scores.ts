import { publicMetric } from '../pipeline/figures/metric.js';
import type { Metrics } from '../platform/runtime/metrics.js';
import { readQuery } from '../platform/store/sql.js';
import type { Store } from '../platform/store/store.js';

const RECENT_SCORES = readQuery('queries/sql/recent-scores');

/** Producers choose the apps' names, so without a bound they could swamp Prometheus. */
const MAX_SERIES = 1000;

/** Sets `afterthought_score` to the means of the 24 hours before `now`. */
export async function measureScores(store: Store, metrics: Metrics, now = Date.now()): Promise<void> {
  const rows = await store.rows<{ app: string; judge: string; metric: string; mean: number; series: number }>(
    RECENT_SCORES,
    { now: Math.ceil(now / 1000), limit: MAX_SERIES },
  );
  metrics.score.reset();
  for (const { app, judge, metric, mean } of rows) {
    // A criterion keeps its prefix if it has the name of one of the judge's own scores.
    const isOwnName = /^criterion:(alignment|confidence|groundedness)$/.test(metric);
    metrics.score.set({ app, judge, metric: isOwnName ? metric : publicMetric(metric) }, mean);
  }
  metrics.scoresLeftOut.set((rows[0]?.series ?? 0) - rows.length);
}
