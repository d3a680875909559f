import { Calendar } from '../../contract/week.js';
import { finishesWithin, type Stoppable } from '../../platform/runtime/runtime.js';
import type { StageContext } from '../context.js';
import { startLeaderRole } from '../leader-role.js';
import { SubjectFinder, type FinderContext } from './finder.js';

const HEARTBEAT_MS = 30_000;
/** If the role is killed, alerts go on after this long. */
const EXPIRES_SECONDS = 120;
/** In a large store the role rests longer, so that searching takes no more than this share of its time. */
const SEARCH_SHARE = 0.1;

/** The Subjects stage gives each session a subject. */
export async function startSubjects(
  context: StageContext,
  models: Pick<FinderContext, 'embedder' | 'llm'>,
): Promise<Stoppable> {
  const { settings, runtime, signal } = context;
  const { store } = await context.store();
  const finder = new SubjectFinder({
    ...models,
    store,
    calendar: new Calendar(settings.WEEK_TIMEZONE),
    signal,
  });

  let [hasModel, passBegan] = [true, Infinity];
  const beat = (isHealthy: boolean): Promise<void> =>
    store
      .run('INSERT INTO subject_heartbeats (healthy_until) SELECT now() + {seconds:Int32}', {
        seconds: isHealthy ? EXPIRES_SECONDS : -1,
      })
      // The other stages report a store that is down.
      .catch(() => undefined);
  // Alerts must already wait while the leader is being elected.
  await beat(true);

  const role = await startLeaderRole(context, 'subjects', 'Subjects are not being found', async () => {
    const hadModel = hasModel;
    passBegan = Math.min(passBegan, performance.now());
    hasModel = await finder.catchUp();
    passBegan = Infinity;
    runtime.health.notice('subjects behind', undefined);
    if (hasModel !== hadModel) await beat(hasModel);
    return finder.searchMs / SEARCH_SHARE;
  });
  const heartbeats = setInterval(() => {
    const isBehind = role.leading && performance.now() - passBegan > HEARTBEAT_MS;
    runtime.health.notice('subjects behind', isBehind ? `${finder.progress}.` : undefined);
    if (role.leading) void beat(hasModel);
  }, HEARTBEAT_MS);
  return {
    async stop() {
      clearInterval(heartbeats);
      await Promise.all([role.leading && finishesWithin(2000, beat(false)), role.stop()]);
    },
  };
}
