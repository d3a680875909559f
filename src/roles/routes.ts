import { Hono } from 'hono';
import { Calendar } from '../events/week.js';
import { learningRoutes } from '../http/api.js';
import { dashboardRoutes } from '../http/dashboard-routes.js';
import type { Learner } from '../learning/learner.js';
import { within } from '../runtime/runtime.js';
import type { Store } from '../store/store.js';
import { learnerOf, metaReflector } from './learning.js';
import { readPipeline } from './pipeline.js';
import type { RoleContext } from './role.js';

const STORE_TIMEOUT_MS = 5000;

/** What the `http` role adds to the health routes. */
export function routesOf(context: RoleContext): Hono {
  const { settings, runtime, judging } = context;

  async function store(): Promise<Store> {
    if (!(await within(STORE_TIMEOUT_MS, context.store())))
      throw new Error('The store does not answer yet. /readyz says why.');
    return (await context.store()).store;
  }
  const learner = async (signal: AbortSignal): Promise<Learner> =>
    learnerOf(settings, judging, { store: await store(), log: runtime.log, signal });

  // Requests that come together share one look at Kafka.
  let looking: ReturnType<typeof readPipeline> | undefined;
  const pipeline = (): ReturnType<typeof readPipeline> =>
    (looking ??= readPipeline(context).finally(() => (looking = undefined)));

  let reflector: ReturnType<typeof metaReflector> | undefined;
  const routes = new Hono();
  routes
    .route('/', dashboardRoutes({ store, pipeline, calendar: new Calendar(settings.WEEK_TIMEZONE) }))
    .route(
      '/',
      learningRoutes({
        defaultUser: settings.DEFAULT_USER_ID,
        learner,
        async metaReflect(user) {
          const ready = await learner(context.signal);
          return (reflector ??= metaReflector(settings, ready, context))(user);
        },
      }),
    );
  return routes;
}
