// Judges the sessions that have ended. The service, `reflect FILE` and `rescore --sessions` all work through this.
// A verdict is stored, then published, and only then are its replies taken out of the queue. So after a crash, a stored
// verdict is published again, but not paid for again.
import { pMapIterable } from 'p-map';
import { sessionSchema, type SessionVerdict } from '../../contract/session.js';
import type { Calendar } from '../../contract/week.js';
import { byGroup } from '../../platform/runtime/groups.js';
import type { Store } from '../../platform/store/store.js';
import { skipReason, type Selection } from '../selection.js';
import { MAX_LENGTH_MS, MAX_REPLIES, partsOf, type Part } from './parts.js';
import {
  deleteDoneRows,
  endedSessions,
  takeOutOfQueue,
  type QueuedReply,
  type QueuedSession,
} from './queue.js';
import {
  markVerdictsChanged,
  readReplies,
  storeVerdicts,
  verdictsNear,
  type StoredReply,
  type StoredVerdict,
} from './stored.js';
import { judgeSession, type SessionPolicy } from './verdict.js';

const SESSIONS_AT_ONCE = 2000;
/** The text of about this many replies is read at a time. */
const REPLIES_AT_ONCE = 1000;
/** A crash loses the verdicts of this long, besides the calls that are running. */
const STORE_EVERY_MS = 500;
/** A judge that has failed this often is down, and the other sessions are left for later. */
const MAX_OUTAGES = 20;

export interface SessionContext {
  store: Store;
  calendar: Calendar;
  policy: SessionPolicy & { selection?: Selection };
  concurrency: number;
  signal: AbortSignal;
  /** Gets each verdict after it is stored, at least once. */
  publish?: (verdicts: SessionVerdict[]) => Promise<void>;
}

export interface Tally {
  judged: number;
  /** Those among them that got no resolution, because the judge's answer was unusable, and why the last did. */
  failed: number;
  failure?: string;
  /** The sessions that stay in the queue because the judge is down, and what it said last. */
  postponed: number;
  outage?: string;
}

type Job = Part<StoredVerdict, QueuedReply> & { session: QueuedSession };
/** `added` is unset if the part needed no new verdict. */
type Done = Pick<Job, 'session' | 'waiting' | 'stored'> & { added?: StoredVerdict };

/** Works off the replies that were queued for `judges`, of the sessions that have had none after `idleSince`. */
export async function judgeEndedSessions(
  context: SessionContext,
  { judges, idleSince }: { judges: readonly string[]; idleSince: number },
  tally: Tally = { judged: 0, failed: 0, postponed: 0 },
): Promise<Tally> {
  const { store, concurrency } = context;
  for (let finished = 1; finished > 0 && tally.postponed === 0;) {
    const sessions = await endedSessions(store, judges, idleSince, SESSIONS_AT_ONCE);
    if (sessions.length === 0) break;
    const { since } = await store.row<{ since: number }>(
      "SELECT min(toInt64OrZero(value)) AS since FROM store_settings WHERE name = 'sessions_since'",
    );
    const jobs = await jobsOf(context, sessions, idleSince);

    const done: Done[] = [];
    let storing = Promise.resolve();
    const storeDone = (): Promise<void> => (storing = storing.then(() => finish(context, done.splice(0))));
    // A failure to store shows at the last call.
    const timer = setInterval(() => void storeDone().catch(() => undefined), STORE_EVERY_MS);
    try {
      const judged = pMapIterable(
        withReplies(store, jobs),
        async ({ job, replies }) => {
          const outcome =
            tally.postponed < MAX_OUTAGES ? await judgePart(context, job, replies, since, tally) : undefined;
          if (outcome) done.push(outcome);
          await storing;
          return Number(outcome !== undefined);
        },
        { concurrency, backpressure: SESSIONS_AT_ONCE + concurrency },
      );
      finished = 0;
      for await (const one of judged) finished += one;
    } finally {
      clearInterval(timer);
      await storeDone();
    }
    await deleteDoneRows(store);
  }
  return tally;
}

/** The parts that have ended. A part has also ended if it is full, or if no reply can join it any more. */
async function jobsOf(
  { store, policy }: SessionContext,
  sessions: readonly QueuedSession[],
  idleSince: number,
): Promise<Job[]> {
  const keyOf = ({ app, session_id }: { app: string; session_id: string }): string =>
    JSON.stringify([app, session_id]);
  const near = await verdictsNear(
    store,
    sessions.flatMap(({ app, session_id, replies }) =>
      replies.map(({ occurred_at }) => ({ app, ids: [session_id], from: occurred_at, to: occurred_at })),
    ),
  );
  const verdicts = new Map(byGroup(near, keyOf).map((rows) => [keyOf(rows[0] as StoredVerdict), rows]));
  // A session that is queued for two judges gets its second turn in the next round, when the first verdict is stored.
  return byGroup(sessions, keyOf).flatMap(([session]) => {
    if (!session) return [];
    const all = verdicts.get(keyOf(session)) ?? [];
    const [own = [], others = []] = [true, false].map((isOwn) =>
      all.filter(({ judge }) => (judge === policy.judge.id) === isOwn),
    );
    // A reply that comes again, as from a rescore, does not have its session judged again under another judge.
    const seenByOthers = new Set(
      session.for_judge === '' ? others.flatMap(({ event_ids }) => event_ids) : [],
    );
    const isNew = ({ event_id }: QueuedReply): boolean => !seenByOthers.has(event_id);
    // A session that another judge began with is resumed whole.
    const resumable = others.filter(
      (other, at) =>
        session.for_judge === '' &&
        ![...own, ...others.slice(0, at)].some(({ event_ids }) => event_ids.includes(other.first_event_id)),
    );
    const parts = partsOf([...own, ...resumable], session.replies.filter(isNew))
      .map((part) => (part.stored?.judge === policy.judge.id ? part : { ...part, stored: undefined }))
      .filter(
        (part, at, { length }) =>
          part.ids.size >= MAX_REPLIES ||
          (!(session.has_more && at === length - 1) &&
            (part.end <= idleSince || part.start + MAX_LENGTH_MS < idleSince)),
      );
    const repeated = {
      waiting: session.replies.filter((reply) => !isNew(reply)),
      ids: new Set<string>(),
      start: 0,
      end: 0,
    };
    return [...parts, ...(repeated.waiting.length > 0 ? [repeated] : [])].map((part) => ({
      ...part,
      session,
    }));
  });
}

async function* withReplies(
  store: Store,
  jobs: readonly Job[],
): AsyncGenerator<{ job: Job; replies: StoredReply[] }> {
  for (let from = 0, until = 0; from < jobs.length; from = until) {
    for (let replies = 0; until < jobs.length && replies < REPLIES_AT_ONCE;)
      replies += jobs[until++]?.ids.size ?? 0;
    const some = jobs.slice(from, until);
    const found = await readReplies(
      store,
      some.map((job) => ({
        app: job.session.app,
        ids: needsVerdict(job) ? job.ids : [],
        from: new Date(job.start).toISOString(),
        to: new Date(job.end).toISOString(),
      })),
    );
    for (const [at, job] of some.entries()) yield { job, replies: found[at] ?? [] };
  }
}

/** A command has a failed verdict tried again. */
function needsVerdict({ stored, ids, session }: Job): boolean {
  return (
    !stored || ids.size > stored.event_ids.length || (stored.reason !== null && session.for_judge !== '')
  );
}

/** Returns undefined if the judge is down. `since` is the time of the upgrade that brought sessions. */
async function judgePart(
  { policy, calendar, signal }: SessionContext,
  job: Job,
  all: readonly StoredReply[],
  since: number,
  tally: Tally,
): Promise<Done | undefined> {
  signal.throwIfAborted();
  const { stored, session } = job;
  const replies = all.filter((reply) => !skipReason({ ...reply, reflect: true }, policy.selection));
  const [first, ...rest] = replies;
  const isOld = session.for_judge === '' && replies.every(({ first_judged }) => first_judged < since);
  // A verdict on fewer replies, as after their text has expired, would not count.
  if (!first || isOld || replies.length + Number(stored?.reason !== null) <= (stored?.replies ?? 0))
    return job;

  const { first_event_id = first.event_id, first_day = first.occurred_at.slice(0, 10) } = stored ?? {};
  const { verdict, failure } = await judgeSession([first, ...rest], policy, signal, first_event_id);
  if (failure?.isOutage) {
    Object.assign(tally, { postponed: tally.postponed + 1, outage: failure.detail });
    return undefined;
  }
  tally.judged += 1;
  if (failure) Object.assign(tally, { failed: tally.failed + 1, failure: failure.detail });
  const added = {
    ...{ ...verdict, first_event_id, first_day },
    cost_usd: stored?.cost_usd ? +(stored.cost_usd + (verdict.cost_usd ?? 0)).toFixed(12) : verdict.cost_usd,
    week_start: calendar.weekOf(Date.parse(verdict.ended_at)),
    event_ids: replies.map(({ event_id }) => event_id),
    user_ids: [...new Set(replies.map(({ user_id }) => user_id))],
    earlier_ends: stored ? [...stored.earlier_ends, stored.ended_at] : [],
  };
  return { ...job, added };
}

async function finish({ store, calendar, publish }: SessionContext, done: readonly Done[]): Promise<void> {
  if (done.length === 0) return;
  const verdicts = [
    ...(await storeVerdicts(
      store,
      done.flatMap(({ added }) => added ?? []),
    )),
    ...done.flatMap(({ added, stored }) => (added ? [] : (stored ?? []))),
  ];
  await markVerdictsChanged(store, calendar, verdicts);
  if (verdicts.length > 0) await publish?.(verdicts.map((verdict) => sessionSchema.parse(verdict)));
  await takeOutOfQueue(
    store,
    done.map(({ session, waiting }) => ({ ...session, replies: waiting })),
  );
}
