import { Hono } from 'hono';
import type { Feedback } from '../contract/feedback.js';
import { Calendar } from '../contract/week.js';
import type { StageContext } from '../pipeline/context.js';
import { storeFeedback } from '../pipeline/feedback/store-feedback.js';
import { FeedbackTopic } from '../pipeline/feedback/topic.js';
import { inputOptionsOf } from '../pipeline/ingest/normalise.js';
import type { Learner, OpenLearner } from '../pipeline/learning/learner.js';
import { metaReflector } from '../pipeline/learning/meta-reflector.js';
import { TopicWriter } from '../pipeline/topic-writer.js';
import { finishesWithin } from '../platform/runtime/runtime.js';
import { sharedCall } from '../platform/runtime/waiting.js';
import type { Store } from '../platform/store/store.js';
import { measureScores } from '../queries/scores.js';
import { learningRoutes, type StoreFor } from './api.js';
import { feedbackRoutes } from './feedback-routes.js';
import { healthRoutes } from './health-routes.js';
import { inputRoutes, KAFKA_TIMEOUT_MS } from './input-routes.js';
import { pageRoutes } from './page-routes.js';
import { questionRoutes } from './question-routes.js';
import { viewRoutes } from './view-routes.js';

const STORE_TIMEOUT_MS = 5000;

export interface Routes {
  routes: Hono;
  /** Brings the metrics that come from the store up to date. */
  measure(): Promise<void>;
  close(): Promise<unknown>;
}

/** What the `http` role adds to the health routes. */
export async function routesOf(context: StageContext, openLearner: OpenLearner): Promise<Routes> {
  const { settings, cluster, metrics } = context;

  async function store(abandoned?: AbortSignal): Promise<Store> {
    if (!(await finishesWithin(STORE_TIMEOUT_MS, context.store())))
      throw new Error('The store does not answer yet. /readyz says why.');
    return (await context.store()).store.forClients(abandoned);
  }
  const storeFor: StoreFor = ({ req }) => store(req.raw.signal);
  async function learner(signal: AbortSignal, opened: Store, embedsAs?: 'live'): Promise<Learner> {
    return { ...(await openLearner(embedsAs)), store: opened, signal };
  }
  const calendar = new Calendar(settings.WEEK_TIMEZONE);

  const topic = new FeedbackTopic(cluster, settings);
  async function submit(feedback: Feedback[]): Promise<void> {
    // A thumb can safely be sent again, so its sender is not kept waiting while Kafka is down.
    const areThumbs = feedback.every(({ kind }) => kind === 'thumb');
    const published = await topic.publish(
      feedback,
      areThumbs ? AbortSignal.timeout(2 * KAFKA_TIMEOUT_MS) : undefined,
    );
    // Record stores it within a second. Whoever reviews or rules reads the effect at once, so theirs is stored now.
    const awaited = published.filter(({ kind }) => kind !== 'thumb');
    if (awaited.length === 0) return;
    const storing = store().then((opened) => storeFeedback(opened, settings, awaited));
    await finishesWithin(
      STORE_TIMEOUT_MS,
      storing.catch(() => undefined),
    );
  }

  const input = {
    interactions: new TopicWriter(cluster, settings, 'interactions'),
    spans: new TopicWriter(cluster, settings, 'spans'),
  };
  let reflector: ReturnType<typeof metaReflector> | undefined;
  const routes = new Hono();
  routes
    .route('/', pageRoutes())
    .route('/dashboard', viewRoutes(storeFor, calendar))
    .route('/dashboard', healthRoutes(context, store))
    .route(
      '/',
      await questionRoutes(async (abandoned) => ({
        store: await store(abandoned),
        settings,
        cluster: () => Promise.resolve(cluster),
      })),
    )
    .route('/', inputRoutes(input, inputOptionsOf(settings)))
    .route('/', feedbackRoutes(store, submit))
    .route(
      '/',
      learningRoutes({
        defaultUser: settings.DEFAULT_USER_ID,
        learner: async (signal, request) => learner(signal, (await storeFor(request)).forRecalls(), 'live'),
        async metaReflect(user) {
          const ready = await learner(context.signal, await store());
          return (reflector ??= metaReflector(settings, ready, context))(user);
        },
      }),
    );
  return {
    routes,
    measure: sharedCall(async () => measureScores(await store(), metrics)),
    close: () => Promise.all([topic, input.interactions, input.spans].map((one) => one.close())),
  };
}
