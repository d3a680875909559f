import type { Health } from '../../platform/runtime/health.js';
import type { Store } from '../../platform/store/store.js';
import { activeUsers, type MetaOutcome } from './meta-reflection.js';
import type { RunOutcome } from './schedule.js';

const NOTICE = 'meta-reflection';

export interface WeeklyRun {
  store: Store;
  health: Health;
  maxUsers: number;
  metaReflect: (user: string, week: string) => Promise<MetaOutcome>;
  /** False once this process has stopped leading, or is stopping. */
  mayContinue: () => boolean;
}

/** Runs meta-reflection for each week's most active users. One user's failure does not stop the others. */
export async function metaReflectOnWeeks(
  { store, health, maxUsers, metaReflect, mayContinue }: WeeklyRun,
  weeks: Iterable<string>,
): Promise<RunOutcome> {
  let failed = 0;
  for (const week of weeks) {
    for (const user of await activeUsers(store, week, maxUsers)) {
      if (!mayContinue()) return 'interrupted';
      if ((await metaReflect(user, week)).kind === 'failed') failed += 1;
    }
  }
  const message = `The latest scheduled meta-reflection failed for ${failed} of its users. The log says why.`;
  health.notice(NOTICE, failed > 0 ? message : undefined);
  return failed > 0 ? 'failed' : 'done';
}
