import type { StageContext } from '../context.js';
import type { LeaderJob } from '../figures/stage.js';
import { sendAlerts } from './delivery.js';
import { describeNotWatched } from './not-watched.js';
import { Watcher } from './watcher.js';

const SERIES_IN_NOTICE = 3;

/** Looks for incidents whenever the figures have changed, and delivers the alerts. */
export function alertJob(context: StageContext, dashboardUrl: string): LeaderJob {
  let watcher: Watcher | undefined;
  let checkedVersion = '';
  return {
    name: 'alerts',
    intervals: 3,
    async run(signal, figuresVersion) {
      if (figuresVersion === checkedVersion) return;
      const { store } = await context.store();
      watcher ??= new Watcher(store, dashboardUrl);
      await watcher.check(signal);

      const { open } = await store.row<{ open: number }>(
        'SELECT count() AS open FROM alerts WHERE recovered_at IS NULL',
      );
      context.metrics.openAlerts.set(open);
      const unwatched = (await watcher.notWatched()).map(describeNotWatched);
      const more = unwatched.length > SERIES_IN_NOTICE ? ['`afterthought alerts` lists the others.'] : [];
      context.runtime.health.notice(
        'alerts',
        [...unwatched.slice(0, SERIES_IN_NOTICE), ...more].join(' ') || undefined,
      );

      if (await sendAlerts(context, signal)) checkedVersion = figuresVersion;
    },
    standBy() {
      checkedVersion = '';
      context.metrics.openAlerts.set(0);
      context.runtime.health.notice('alerts', undefined);
    },
  };
}
