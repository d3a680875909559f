import { setMaxListeners } from 'node:events';
import { LeaderElection } from '../platform/kafka/group/leader-election.js';
import {
  finishesWithin,
  rest,
  retryUntilAvailable,
  supervise,
  type Stoppable,
} from '../platform/runtime/runtime.js';
import { subscriptionOf } from '../topology.js';
import type { StageContext } from './context.js';
import { requireTopic } from './topics.js';

const MAX_INTERVAL_MS = 30_000;

/**
 * Starts a role that works from the store, in passes, while this process leads it. A pass's signal aborts when the
 * leadership ends. A pass returns the least number of milliseconds to rest for after it. One that fails is
 * tried again, with a notice that starts with `waiting`, and stops nothing else.
 */
export async function startLeaderRole(
  { settings, cluster, runtime, signal }: StageContext,
  role: 'subjects' | 'sessions',
  waiting: string,
  pass: (signal: AbortSignal) => Promise<number>,
): Promise<Stoppable & { readonly leading: boolean }> {
  const health = runtime.health.asNotices((cause) => `${waiting}: ${cause}`);
  await retryUntilAvailable(role, { health }, signal, () => requireTopic(cluster, settings, 'weeklyMetrics'));
  const election = new LeaderElection(
    cluster,
    { ...subscriptionOf(settings, role), sessionTimeoutMs: settings.KAFKA_SESSION_TIMEOUT_MS },
    runtime,
  );

  async function passWhileLeading(): Promise<number> {
    const ended = new AbortController();
    setMaxListeners(0, ended.signal);
    const end = (): void => ended.abort();
    const watch = setInterval(() => election.leading || end(), 250);
    signal.addEventListener('abort', end);
    try {
      return election.leading ? await pass(ended.signal) : 0;
    } catch (error) {
      if (!ended.signal.aborted) throw error;
      return 0;
    } finally {
      end();
      clearInterval(watch);
      signal.removeEventListener('abort', end);
    }
  }

  const running = supervise(runtime, signal, async () => {
    for (;;) {
      await election.elected(signal);
      const restMs = await retryUntilAvailable(role, { health }, signal, passWhileLeading);
      const interval = Math.min(MAX_INTERVAL_MS, settings.AGGREGATE_INTERVAL_MS);
      await rest(Math.min(MAX_INTERVAL_MS, Math.max(restMs, interval)), interval, signal);
    }
  });
  return {
    get leading() {
      return election.leading;
    },
    async stop() {
      await finishesWithin(3000, running);
      await election.stop();
    },
  };
}
