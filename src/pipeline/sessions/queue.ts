// The replies that wait for their session's verdict.
import type { Result } from '../../contract/result.js';
import type { Calendar } from '../../contract/week.js';
import { readQuery } from '../../platform/store/sql.js';
import type { Parameters, Store } from '../../platform/store/store.js';
import { MAX_LENGTH_MS, MAX_REPLIES } from './parts.js';

const ENDED_SESSIONS = readQuery('pipeline/sessions/sql/ended-sessions');
const UNJUDGED_REPLIES = readQuery('pipeline/sessions/sql/unjudged-replies');
/** The rows that say `done` are deleted once there are this many, and they are most of the queue. */
const MAX_DONE_ROWS = 5000;

export interface QueuedReply {
  event_id: string;
  user_id: string;
  occurred_at: string;
  week_start: string;
  version: number;
}

export interface QueuedSession {
  /** Empty unless a command wants this judge's verdict, even if another judge has given one. */
  for_judge: string;
  app: string;
  session_id: string;
  /** Its first replies, in order. */
  replies: QueuedReply[];
  has_more: number;
}

/** Call it after the results are stored. A reply without its text, such as a skipped one, has no part in a verdict. */
export function queueReplies(
  store: Store,
  calendar: Calendar,
  results: readonly Result[],
  for_judge = '',
): Promise<void> {
  return store.insert(
    'session_queue',
    results
      .filter(({ session_id, output_text }) => session_id !== null && output_text !== null)
      .map(({ app, session_id, event_id, user_id, occurred_at, sequence }) => ({
        ...{ for_judge, app, session_id, event_id, user_id, occurred_at, sequence },
        week_start: calendar.weekOf(Date.parse(occurred_at)),
      })),
  );
}

/** A session has ended if it has had no reply after `idleSince`. */
export function endedSessions(
  store: Store,
  judges: readonly string[],
  idleSince: number,
  limit: number,
): Promise<QueuedSession[]> {
  return store.rows(ENDED_SESSIONS, {
    ...{ judges: JSON.stringify(judges), idleSince, limit },
    ...{ most: 2 * MAX_REPLIES, maxReplies: MAX_REPLIES, maxLength: MAX_LENGTH_MS },
  });
}

export async function takeOutOfQueue(store: Store, sessions: readonly QueuedSession[]): Promise<void> {
  await store.insert(
    'session_queue',
    sessions.flatMap(({ for_judge, app, session_id, replies }) =>
      replies.map((reply) => ({ for_judge, app, session_id, ...reply, version: reply.version + 1, done: 1 })),
    ),
  );
}

/** If this stops half way, some replies are in the queue again, which is harmless. */
export async function deleteDoneRows(store: Store): Promise<void> {
  const { table, finished, rows } = await store.row<{ table: string; finished: number; rows: number }>(
    "SELECT concat('`', currentDatabase(), '`.session_queue') AS table, countIf(done) AS finished, count() AS rows FROM session_queue FINAL",
  );
  if (finished < Math.max(MAX_DONE_ROWS, rows / 2)) return;
  const key = 'for_judge, app, session_id, event_id';
  await store.mutate('session_queue', 'DELETE', `(${key}) IN (SELECT ${key} FROM ${table} FINAL WHERE done)`);
}

export interface Waiting {
  /** The sessions that may still get a reply, and those that wait for the judge. */
  open: number;
  ended: number;
  /** In epoch milliseconds: when the earliest of the ended ones ended, and the latest reply that is not in the future. */
  oldest: number | null;
  newest: number;
}

export function countWaiting(store: Store, idleSince: number): Promise<Waiting> {
  return store.row(
    `SELECT countIf(last > {idleSince:Int64}) AS open, count() - open AS ended, minOrNullIf(last, last <= {idleSince:Int64}) AS oldest,
       maxIf(last, last <= toUnixTimestamp64Milli(now64(3))) AS newest
     FROM (SELECT toUnixTimestamp64Milli(max(occurred_at)) AS last FROM session_queue FINAL WHERE NOT done AND for_judge = '' GROUP BY app, session_id)`,
    { idleSince },
  );
}

/** `range` has the parameters of unjudged-replies.sql. */
export function countUnjudged(
  store: Store,
  range: Parameters,
  maxChars: number,
): Promise<{ sessions: number; chars: number }> {
  return store.row(
    `SELECT count() AS sessions, sum(least(size, {maxChars:UInt32})) AS chars
     FROM (SELECT ifNull(sum(chars), 0) AS size FROM (\n${UNJUDGED_REPLIES}) GROUP BY app, session_id)`,
    { ...range, maxChars },
  );
}

export function queueUnjudged(store: Store, range: Parameters): Promise<void> {
  return store.run(
    `INSERT INTO session_queue (for_judge, app, session_id, event_id, user_id, occurred_at, sequence, week_start)
     SELECT {judge:String}, * EXCEPT chars FROM (\n${UNJUDGED_REPLIES})`,
    range,
  );
}
