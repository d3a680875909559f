import type { LeaderJob } from '../figures/stage.js';
import type { StageContext } from '../stage/context.js';
import { raiseAlerts } from './alerts.js';
import { sendAlerts } from './delivery.js';

/** Looks for regressions whenever the figures have changed, and delivers the alerts. */
export function alertJob(context: StageContext): LeaderJob {
  let checkedVersion = '';
  return {
    name: 'alerts',
    intervals: 3,
    async run(signal, figuresVersion) {
      if (figuresVersion === checkedVersion) return;
      await raiseAlerts((await context.store()).store);
      if (await sendAlerts(context, signal)) checkedVersion = figuresVersion;
    },
  };
}
