import { setMaxListeners } from 'node:events';
import { judgingOf, learnerOf, stageContextOf, storeOf, type Judging } from './app.js';
import { routesOf } from './http/routes.js';
import { startHttp } from './http/stage.js';
import { costOf, type Judge } from './judges/judge.js';
import { alertJob } from './pipeline/alerts/job.js';
import type { StageContext } from './pipeline/context.js';
import { retentionJob } from './pipeline/erasure/retention.js';
import { correctedJob } from './pipeline/feedback/corrected.js';
import { retireJob } from './pipeline/feedback/retire-job.js';
import { startAggregate } from './pipeline/figures/stage.js';
import { startSplit } from './pipeline/ingest/stage.js';
import type { OpenLearner } from './pipeline/learning/learner.js';
import { startMemory } from './pipeline/learning/memory-service/stage.js';
import { startLearn } from './pipeline/learning/stage.js';
import { startRecord } from './pipeline/record/stage.js';
import { startReflect } from './pipeline/reflect/stage.js';
import { startSessions } from './pipeline/sessions/stage.js';
import { startSubjects } from './pipeline/subjects/stage.js';
import { signingKeyOf } from './pipeline/topics.js';
import type { Log } from './platform/runtime/log.js';
import { createRuntime, finishesWithin, type Stoppable } from './platform/runtime/runtime.js';
import { dashboardUrl, findsSubjects, type Settings } from './platform/settings/settings.js';
import { groupsWithLag } from './topology.js';

/** The stages in the order of the flow, which is also the order in which they stop. */
const STAGES = {
  // Spans become whole traces, and their replies become interactions.
  split: (context) => startSplit(context),
  // Interactions become results and dead letters.
  reflect: (context, { policy }) => startReflect(context, policy),
  // Results go into the store.
  record: (context) => startRecord(context),
  // Sessions get subjects.
  subjects: async (context, { llm, embedder: modelOf }) => {
    const embedder = findsSubjects(context.settings) && (await modelOf());
    return embedder ? startSubjects(context, { llm, embedder }) : undefined;
  },
  // Sessions that have ended get verdicts.
  sessions: async (context, { policy }) => {
    const { SESSION_IDLE_MINUTES: minutes } = context.settings;
    return minutes === 'off' ? undefined : startSessions(context, policy, minutes);
  },
  // The store's rows become weekly figures, alerts and findings on lessons, and later expire.
  aggregate: (context, _, url) =>
    startAggregate(context, [
      alertJob(context, dashboardUrl(context.settings, url)),
      correctedJob(context),
      retireJob(context),
      retentionJob(context),
    ]),
  // Lessons are distilled and reviewed.
  learn: (context, judging) => startLearn(context, learnerIn(context, judging)),
  // Results go to the Memory Service.
  memory: (context, { callPolicy }) => startMemory(context, callPolicy),
} satisfies Record<
  string,
  (context: StageContext, judging: Judging, url: string) => Promise<Stoppable | undefined>
>;

type Stage = keyof typeof STAGES;
const STAGE_NAMES = Object.keys(STAGES) as Stage[];

/** Every process serves health and Prometheus. The `http` role adds the dashboard and the API. */
export const ROLES = [...STAGE_NAMES, 'http'] as const;
export type Role = (typeof ROLES)[number];

const ROLES_WITHOUT_STORE: Role[] = ['split', 'reflect', 'memory'];

interface Service {
  url: string;
  /** Rejects when a stage cannot continue. It never resolves. */
  crashed: Promise<never>;
  start(stage: Stage): Promise<void>;
  /** Finishes the running work, commits it and closes every connection. */
  stop(): Promise<void>;
}

interface ServiceOptions {
  log: Log;
  roles?: readonly Role[];
  /** Replaces the judge that the settings describe. */
  judge?: Judge;
  /** These roles wait for a call of `start`. */
  later?: readonly Role[];
}

/** The stages start independently, so Reflect can work while Record is still waiting for ClickHouse. */
export async function startService(
  settings: Settings,
  { log, roles = ROLES, judge, later = [] }: ServiceOptions,
): Promise<Service> {
  const [stopping, stopped] = [new AbortController(), new AbortController()];
  const { signal } = stopping;
  setMaxListeners(0, signal, stopped.signal);
  const { runtime, crashed } = createRuntime(log);

  const judging = await judgingOf(settings, 'pause', { ...runtime, signal: stopped.signal });
  if (judge) judging.policy.judge = judge;
  const store = storeOf(settings, { serve: true, log });
  const context = await stageContextOf(settings, store, runtime, signal);
  judging.llm?.signWith(() => signingKeyOf(context));
  judging.llm?.onUsage((usage) => context.metrics.countUsage(usage, costOf(usage, judging.policy.prices)));

  const http = await startHttp(
    context,
    {
      groups: groupsWithLag(settings).filter((group) =>
        roles.some((role) => role === (group === 'traces' ? 'split' : group)),
      ),
      pingStore: roles.every((role) => ROLES_WITHOUT_STORE.includes(role)) ? undefined : () => store.ping(),
    },
    roles.includes('http') ? await routesOf(context, learnerIn(context, judging)) : undefined,
  );
  const started: Partial<Record<Stage, Promise<Stoppable | undefined>>> = {};
  async function start(name: Stage): Promise<void> {
    if (signal.aborted) return;
    await (started[name] ??= STAGES[name](context, judging, http.url).catch((error: unknown) => {
      if (!signal.aborted) runtime.crash(error);
      return undefined;
    }));
  }
  for (const name of STAGE_NAMES) if (roles.includes(name) && !later.includes(name)) void start(name);

  return {
    url: http.url,
    crashed,
    start,
    async stop() {
      stopping.abort();
      try {
        for (const starting of STAGE_NAMES.flatMap((name) => started[name] ?? []))
          if (await finishesWithin(1000, starting)) await (await starting)?.stop();
        stopped.abort();
        await http.stop();
      } finally {
        // The store cancels its queries. It must have closed before the process exits, or the engine crashes.
        await Promise.all([finishesWithin(5000, context.cluster.close()), store.close()]);
      }
    },
  };
}

function learnerIn({ settings, store, runtime, signal }: StageContext, judging: Judging): OpenLearner {
  return async (embedsAs) =>
    learnerOf(settings, judging, { store: (await store()).store, log: runtime.log, signal }, embedsAs);
}
