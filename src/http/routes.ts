import { Hono } from 'hono';
import type { Feedback } from '../contract/feedback.js';
import { Calendar } from '../contract/week.js';
import type { StageContext } from '../pipeline/context.js';
import { storeFeedback } from '../pipeline/feedback/store-feedback.js';
import { FeedbackTopic } from '../pipeline/feedback/topic.js';
import type { Learner } from '../pipeline/learning/learner.js';
import { metaReflector } from '../pipeline/learning/meta-reflector.js';
import { finishesWithin } from '../platform/runtime/runtime.js';
import type { Store } from '../platform/store/store.js';
import { learningRoutes } from './api.js';
import { compareRoute } from './compare-route.js';
import { feedbackRoute } from './feedback-route.js';
import { figureRoutes } from './figure-routes.js';
import { lessonRoutes } from './lesson-routes.js';
import { pageRoutes } from './page-routes.js';
import { healthRoutes } from './views/health.js';
import { viewRoutes } from './views/routes.js';

const STORE_TIMEOUT_MS = 5000;

export interface Routes {
  routes: Hono;
  close(): Promise<void>;
}

/** What the `http` role adds to the health routes. */
export function routesOf(context: StageContext, openLearner: () => Promise<Learner>): Routes {
  const { settings } = context;

  async function store(): Promise<Store> {
    if (!(await finishesWithin(STORE_TIMEOUT_MS, context.store())))
      throw new Error('The store does not answer yet. /readyz says why.');
    return (await context.store()).store;
  }
  async function learner(signal: AbortSignal): Promise<Learner> {
    await store();
    return { ...(await openLearner()), signal };
  }
  const calendar = new Calendar(settings.WEEK_TIMEZONE);

  const topic = new FeedbackTopic(context.cluster, settings);
  async function submit(feedback: Feedback[]): Promise<void> {
    const published = await topic.publish(feedback);
    // Record stores it within a second. Whoever reviews or rules reads the effect at once, so theirs is stored now.
    const awaited = published.filter(({ kind }) => kind !== 'thumb');
    if (awaited.length === 0) return;
    const storing = store().then((opened) => storeFeedback(opened, settings, awaited));
    await finishesWithin(
      STORE_TIMEOUT_MS,
      storing.catch(() => undefined),
    );
  }

  let reflector: ReturnType<typeof metaReflector> | undefined;
  const routes = new Hono();
  routes
    .route('/', pageRoutes())
    .route('/dashboard', viewRoutes(store, calendar))
    .route('/dashboard', healthRoutes(context, store))
    .route('/', figureRoutes(store, calendar))
    .route('/', compareRoute(store))
    .route('/', feedbackRoute(store, submit))
    .route('/', lessonRoutes(store, submit, settings.LESSON_APPROVAL === 'required'))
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
  return { routes, close: () => topic.close() };
}
