import { setMaxListeners } from 'node:events';
import type { ReflectionPolicy } from './reflection/reflect.js';
import { startAggregate } from './roles/aggregate.js';
import { policyOf } from './roles/policy.js';
import { startRecord } from './roles/record.js';
import { startReflect } from './roles/reflect.js';
import { clusterOf, storeOf, type RoleContext, type StartRole } from './roles/role.js';
import { Wire } from './roles/wire.js';
import { Health } from './runtime/health.js';
import type { Log } from './runtime/log.js';
import { outlast, within, type Runtime } from './runtime/runtime.js';
import type { Settings } from './settings/settings.js';
import { migrate } from './store/migrations.js';
import { pinWeekTimezone } from './store/reflections.js';

/** In the order of the flow, which is also the order in which they stop. */
export const ROLES = ['reflect', 'record', 'aggregate'] as const;
export type Role = (typeof ROLES)[number];

export interface Service {
  health: Health;
  /** Rejects when a role cannot go on. It never resolves. */
  crashed: Promise<never>;
  /** Drains, commits and lets go of everything. */
  stop(): Promise<void>;
}

export interface ServiceOptions {
  log: Log;
  roles?: readonly Role[];
  policy?: ReflectionPolicy;
}

/** Each role starts by itself, so one that waits for ClickHouse does not hold up the one that feeds the topic. */
export function startService(settings: Settings, { log, roles = ROLES, policy }: ServiceOptions): Service {
  const stopping = new AbortController();
  const { signal } = stopping;
  setMaxListeners(0, signal);
  const runtime: Runtime = { log, health: new Health(log), crash: () => undefined };
  const crashed = new Promise<never>((_, reject) => (runtime.crash = reject));

  const cluster = clusterOf(settings, log);
  const store = storeOf(settings, { serve: true, log });
  let opened: ReturnType<RoleContext['store']> | undefined;
  const openStore: RoleContext['store'] = () =>
    (opened ??= outlast('store', runtime, signal, async () => {
      const { storeId } = await migrate(store);
      await pinWeekTimezone(store, settings.WEEK_TIMEZONE);
      return { store, storeId };
    }));
  const context: RoleContext = {
    settings,
    runtime,
    cluster,
    signal,
    store: openStore,
    wire: new Wire(settings, runtime),
  };

  const start: Record<Role, StartRole> = {
    reflect: () => startReflect(context, policy ?? policyOf(settings)),
    record: startRecord,
    aggregate: startAggregate,
  };
  const started = ROLES.filter((role) => roles.includes(role)).map((role) =>
    start[role](context).catch((error: unknown) => {
      if (!signal.aborted) runtime.crash(error);
    }),
  );

  return {
    health: runtime.health,
    crashed,
    async stop() {
      stopping.abort();
      for (const starting of started) if (await within(1000, starting)) await (await starting)?.stop();
      await within(5000, Promise.all([cluster.close(), store.close()]));
    },
  };
}
