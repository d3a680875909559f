import { EventEmitter, once } from 'node:events';
import { addDays, Calendar, DAY_MS } from '../../contract/week.js';
import { LeaderElection } from '../../platform/kafka/group/leader-election.js';
import {
  finishesWithin,
  rest,
  retryUntilAvailable,
  supervise,
  type Stoppable,
} from '../../platform/runtime/runtime.js';
import { findsSubjects } from '../../platform/settings/settings.js';
import { subscriptionOf } from '../../topology.js';
import type { StageContext } from '../context.js';
import { readEventClock, type EventClock } from '../event-clock.js';
import { readSubjectProgress, SubjectWaiter } from '../subject-progress.js';
import { requireTopic } from '../topics.js';
import { Watermark } from '../watermark.js';
import { describeLeftOutTags } from './dimensions.js';
import { refreshFigures } from './refresh.js';
import { WeeklyTopic } from './weekly-topic.js';

const STOP_TIMEOUT_MS = 5000;
const MAX_WAIT_INTERVALS = 360;
/** After this long, a pass leaves the other weeks that need a rebuild to the next one, so new events are not kept waiting. */
const REBUILD_MS_PER_PASS = 10_000;

/** A periodic job that runs only on the aggregator's leader. */
export interface LeaderJob {
  name: string;
  /** The minimum time between two runs, as a multiple of AGGREGATE_INTERVAL_MS. */
  intervals: number;
  /** Each run also waits for the end of the next refresh of the figures. */
  followsRefresh?: boolean;
  /**
   * `figuresVersion` changes whenever the figures do. It is empty until the first refresh. The panes are complete up to
   * `clock`, which is unset until then, and while some are still to be rebuilt.
   */
  run: (signal: AbortSignal, figuresVersion: string, clock?: EventClock) => Promise<void>;
  /** Withdraws what the job reports about itself, because this process does not lead. */
  standBy?: () => void;
}

/** The Aggregate stage computes and publishes weekly figures, and runs `otherJobs`. Only the leader works. */
export async function startAggregate(
  context: StageContext,
  otherJobs: readonly LeaderJob[],
): Promise<Stoppable> {
  const { settings, cluster, runtime, serializer } = context;
  const { store, storeId } = await context.store();
  const { groupId, topic } = subscriptionOf(settings, 'aggregate');
  await retryUntilAvailable('aggregate topics', runtime, context.signal, () =>
    requireTopic(cluster, settings, 'weeklyMetrics'),
  );

  const calendar = new Calendar(settings.WEEK_TIMEZONE);
  const weekly = new WeeklyTopic(
    cluster,
    topic,
    await serializer.encoderFor(topic, 'weekly-metrics', context.signal),
    storeId,
  );
  const election = new LeaderElection(
    cluster,
    {
      groupId,
      topic,
      sessionTimeoutMs: settings.KAFKA_SESSION_TIMEOUT_MS,
      follow: (record) => weekly.track(record),
    },
    runtime,
  );

  let closing: { weeks: string[]; watermark: Watermark } | undefined;
  /** The serialised week states as of the last refresh. */
  let figuresVersion = '';
  let clock: EventClock | undefined;
  const events = new EventEmitter();
  const subjectWaiter = new SubjectWaiter();
  /** Each week's `refreshed_at` when it was last published. */
  const published = new Map<string, string>();

  /** A week closes once everything that was in Kafka at the end of its grace period has reached the store. */
  async function weeksToClose(due: string[]): Promise<string[]> {
    if (due.length > 0) closing ??= { weeks: due, watermark: new Watermark(context, store) };
    if (!closing || !(await closing.watermark.passed())) return [];
    const { weeks } = closing;
    closing = undefined;
    return weeks;
  }

  async function aggregate(signal: AbortSignal): Promise<void> {
    // The clock is read first, so the panes then have every event that it covers.
    const reached = await readEventClock(context, store);
    const subjects = findsSubjects(settings) && (await readSubjectProgress(store));
    const deadline = Date.now() + REBUILD_MS_PER_PASS;
    const states = await refreshFigures(store, calendar, settings.WEEK_GRACE_HOURS, weeksToClose, {
      beforeRebuild(week, weeksLeft) {
        if (Date.now() > deadline || stopping.signal.aborted) return false;
        runtime.log.info({ week, weeksLeft }, "Computing a week's panes");
        noteRebuild(weeksLeft);
        return true;
      },
    });
    noteRebuild(states.filter(({ needs_rebuild }) => needs_rebuild).length);
    if (subjects) reached.subjects = await subjectWaiter.wait(store, states, subjects, reached.time);
    figuresVersion = JSON.stringify(states);
    clock = states.some(({ needs_rebuild }) => needs_rebuild) ? undefined : reached;
    events.emit('refreshed');

    const changed = states.filter(
      ({ week_start, refreshed_at }) => published.get(week_start) !== refreshed_at,
    );
    if (changed.length === 0 || !(await election.caughtUp(signal))) return;
    const since = addDays(calendar.weekOf(Date.now()), -7);
    runtime.health.notice('tags left out', await describeLeftOutTags(store, { since }));
    for (const { week_start, refreshed_at } of changed) {
      await weekly.publishWeek(store, week_start);
      published.set(week_start, refreshed_at);
    }
  }

  function noteRebuild(weeksLeft: number): void {
    const notice = `Weeks whose panes are still to be computed: ${weeksLeft}. They keep their earlier figures until then.`;
    runtime.health.notice('panes', weeksLeft > 0 ? notice : undefined);
  }

  const stopping = new AbortController();
  const { signal } = stopping;
  const repeat = ({ name, intervals, followsRefresh, run, standBy }: LeaderJob): Promise<void> =>
    supervise(runtime, signal, async () => {
      for (;;) {
        if (!election.leading) standBy?.();
        await election.elected(signal);
        if (followsRefresh) await once(events, 'refreshed', { signal });
        const seconds = await retryUntilAvailable(name, runtime, signal, async () => {
          const started = performance.now();
          // An outage that made the last attempt fail may also have ended the leadership.
          if (election.leading) await run(signal, figuresVersion, clock);
          return (performance.now() - started) / 1000;
        });
        // Wait longer after a slow run, so that ClickHouse has capacity left for inserts and analysts' queries.
        const wait =
          Math.max(intervals, Math.min(seconds, MAX_WAIT_INTERVALS)) * settings.AGGREGATE_INTERVAL_MS;
        await rest(Math.min(DAY_MS, wait), settings.AGGREGATE_INTERVAL_MS, signal);
      }
    });
  const standBy = (): void => {
    noteRebuild(0);
    runtime.health.notice('tags left out', undefined);
    published.clear();
    clock = undefined;
  };
  const running = Promise.all(
    [{ name: 'aggregate', intervals: 1, run: aggregate, standBy }, ...otherJobs].map(repeat),
  );

  return {
    async stop() {
      stopping.abort();
      // A final pass brings the figures up to date. If it fails, the next start catches up.
      const lastPass = running.then(() =>
        election.leading ? aggregate(AbortSignal.timeout(STOP_TIMEOUT_MS)) : undefined,
      );
      await finishesWithin(
        STOP_TIMEOUT_MS,
        lastPass.catch(() => undefined),
      );
      await Promise.all([election.stop(), weekly.close()]);
    },
  };
}
