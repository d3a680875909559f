import type { SessionVerdict } from '../../contract/session.js';
import { Calendar } from '../../contract/week.js';
import { textHeaders, type OutputRecord } from '../../platform/kafka/driver/records.js';
import type { Stoppable } from '../../platform/runtime/runtime.js';
import type { Store } from '../../platform/store/store.js';
import { judgesInBackfill } from '../alerts/backfills.js';
import type { StageContext } from '../context.js';
import { readEventClock } from '../event-clock.js';
import { startLeaderRole } from '../leader-role.js';
import { TopicWriter } from '../topic-writer.js';
import { describeUnusable } from '../topics.js';
import { messageOf } from '../../platform/runtime/errors.js';
import { judgeEndedSessions, type SessionContext } from './judging.js';
import { countWaiting } from './queue.js';

/** The Sessions stage gives each session that has ended a verdict. Only the leader works. */
export async function startSessions(
  context: StageContext,
  policy: SessionContext['policy'],
  idleMinutes: number,
): Promise<Stoppable> {
  const { settings } = context;
  const { store, storeId } = await context.store();
  const topic = new SessionsTopic(context, storeId);
  const common = {
    store,
    policy,
    calendar: new Calendar(settings.WEEK_TIMEZONE),
    concurrency: settings.JUDGE_CONCURRENCY,
  };
  const role = await startLeaderRole(
    context,
    'sessions',
    'Sessions wait for their verdicts',
    async (signal) => {
      await topic.require();
      // A command works off what it has queued. If it was stopped, the rest is ours.
      const judges = (await judgesInBackfill(store)).includes(policy.judge.id) ? [''] : ['', policy.judge.id];
      const idleSince = await idleSinceOf(context, store, idleMinutes);
      const { outage, judged, failed, failure } = await judgeEndedSessions(
        { ...common, signal, publish: (verdicts) => topic.publish(verdicts) },
        { judges, idleSince },
      );
      if (failure !== undefined)
        context.runtime.log.warn({ failed, judged }, `The judge failed on some sessions. ${failure}`);
      if (judged > 0)
        context.runtime.health.notice(
          'failed sessions',
          failure &&
            `The judge failed on ${failed} of the last ${judged} sessions, which have no resolution. ${failure}`,
        );
      if (outage !== undefined) throw new Error(outage);
      return 0;
    },
  );
  return { stop: () => role.stop().then(() => topic.close()) };
}

/** The time after which a session must have had a reply to be open. It goes by event time, so a backlog ends none early. */
export async function idleSinceOf(
  context: Pick<StageContext, 'cluster' | 'settings'>,
  store: Store,
  idleMinutes: number,
): Promise<number> {
  // Without lag, the clock is at the start of the latest pane. The queue knows the latest reply more exactly.
  const { newest } = await countWaiting(store, 0);
  const { time, hasLag } = await readEventClock(context, store);
  return Math.max(time, hasLag ? 0 : newest) - idleMinutes * 60_000;
}

export class SessionsTopic extends TopicWriter {
  constructor(
    private readonly context: Pick<StageContext, 'cluster' | 'settings' | 'serializer' | 'signal'>,
    private readonly storeId: string,
  ) {
    super(context.cluster, context.settings, 'sessions');
  }

  /** Creates the topic if it may, and otherwise rejects with what is needed. */
  async require(): Promise<void> {
    await this.maxRecordBytes().catch((error: unknown) => {
      throw new Error(describeUnusable(this.settings, 'sessions', messageOf(error)));
    });
  }

  async publish(verdicts: readonly SessionVerdict[]): Promise<void> {
    const { topic, context } = this;
    const encode = await context.serializer.encoderFor(topic, 'session', context.signal);
    const [records, headers] = [[] as OutputRecord[], textHeaders({ 'afterthought.store': this.storeId })];
    for (const verdict of verdicts)
      records.push({ topic, key: Buffer.from(verdict.verdict_id), value: await encode(verdict), headers });
    await this.write(records);
  }
}
