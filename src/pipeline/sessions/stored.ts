// Reads and writes sessions' verdicts, and reads the replies behind them.
import { userHash } from '../../contract/ids.js';
import type { Result } from '../../contract/result.js';
import type { SessionVerdict } from '../../contract/session.js';
import { addDays, Calendar } from '../../contract/week.js';
import { asJsonLists, readQuery } from '../../platform/store/sql.js';
import type { Store } from '../../platform/store/store.js';
import { weekTimezone } from '../../platform/store/week-timezone.js';
import { writeUnlessErased } from '../erased.js';
import { markPanesChanged } from '../figures/changes.js';
import { MAX_REPLIES } from './parts.js';
import type { Reply } from './verdict.js';

const REPLIES = readQuery('pipeline/sessions/sql/replies');

/** A row of `session_rows`, whose migration explains the columns. */
export interface StoredVerdict extends SessionVerdict {
  week_start: string;
  first_event_id: string;
  first_day: string;
  event_ids: string[];
  user_ids: string[];
  earlier_ends: string[];
}

export type StoredReply = Reply &
  Pick<Result, 'documents'> & { context: string | null; first_judged: number };

/** Some replies or verdicts of one session, from about the time between `from` and `to`. */
interface Wanted {
  app: string;
  ids: Iterable<string>;
  from: string;
  to: string;
}

/** Looks rows up by their table's key, which starts with the UTC day. */
async function lookUp<Row>(
  store: Store,
  query: string,
  wanted: readonly Wanted[],
  daysAround: number,
): Promise<Row[]> {
  const keys = wanted.flatMap(({ app, ids, from, to }) => {
    const days = [addDays(from.slice(0, 10), -daysAround)];
    while ((days.at(-1) ?? '') < addDays(to.slice(0, 10), daysAround))
      days.push(addDays(days.at(-1) ?? '', 1));
    return days.flatMap((day) => [...ids].map((id) => JSON.stringify([day, app, id])));
  });
  const found = [];
  for (const list of asJsonLists(keys)) found.push(await store.rows<Row>(query, { keys: list }));
  return found.flat();
}

/** The verdicts of every judge that replies at these times could belong to. The ids are those of sessions. */
export function verdictsNear(store: Store, wanted: readonly Wanted[]): Promise<StoredVerdict[]> {
  return lookUp(
    store,
    `SELECT * FROM session_rows FINAL WHERE (first_day, app, session_id) IN (
       SELECT JSONExtract(arrayJoin(JSONExtract({keys:String}, 'Array(String)')), 'Tuple(Date, String, String)'))`,
    wanted,
    1,
  );
}

/** For each of `wanted`, its replies in their order. Those whose text has expired or been erased are left out. */
export async function readReplies(store: Store, wanted: readonly Wanted[]): Promise<StoredReply[][]> {
  const rows = await lookUp<StoredReply>(store, REPLIES, wanted, 0);
  const found = new Map(rows.map((row) => [JSON.stringify([row.app, row.event_id]), row]));
  return wanted.map(({ app, ids }) =>
    inOrder([...ids].flatMap((id) => found.get(JSON.stringify([app, id])) ?? [])),
  );
}

/** The replies of the latest sessions that have their text, whether or not they have ended. */
export async function latestSessions(store: Store, limit: number, app = ''): Promise<[Reply, ...Reply[]][]> {
  const wanted = await store.rows<Wanted>(
    `SELECT app, groupUniqArray({most:UInt32})(event_id) AS ids, min(occurred_at) AS "from", max(occurred_at) AS "to" FROM (
       SELECT app, session_id, event_id, occurred_at FROM reflection_rows
       WHERE session_id IS NOT NULL AND output_text IS NOT NULL AND ({app:String} = '' OR app = {app:String})
       ORDER BY occurred_at DESC LIMIT 100000
     ) WHERE occurred_at > (SELECT max(occurred_at) FROM reflection_rows WHERE occurred_at <= now() AND session_id IS NOT NULL AND ({app:String} = '' OR app = {app:String})) - INTERVAL 30 DAY
     GROUP BY app, session_id ORDER BY "to" DESC, session_id LIMIT {limit:UInt32}`,
    { app, limit, most: MAX_REPLIES },
  );
  return (await readReplies(store, wanted.toReversed())).flatMap(([first, ...rest]) =>
    first ? [[first, ...rest]] : [],
  );
}

export function inOrder<R extends Reply>(replies: readonly R[]): R[] {
  return replies.toSorted(
    (a, b) =>
      Date.parse(a.occurred_at) - Date.parse(b.occurred_at) ||
      a.sequence - b.sequence ||
      a.history.length - b.history.length ||
      a.event_id.localeCompare(b.event_id, 'en', { numeric: true }),
  );
}

/** Returns the verdicts that are stored, which those with a forgotten user are not. */
export async function storeVerdicts(
  store: Store,
  verdicts: readonly StoredVerdict[],
): Promise<StoredVerdict[]> {
  const kept = new Set<StoredVerdict>();
  await writeUnlessErased(
    store,
    verdicts.map((row) => ({ row, users: row.user_ids })),
    async (items) => {
      await store.insert(
        'session_rows',
        items.map(({ row }) => row),
      );
      for (const { row } of items) kept.add(row);
    },
    async (erased) => {
      for (const { row } of erased) kept.delete(row);
      for (const hash of new Set(erased.flatMap(({ users }) => users.map(userHash))))
        await store.mutateIfAny(
          'session_rows',
          'DELETE',
          'arrayExists(user -> SHA256(user) = unhex({hash:String}), user_ids) AND {hash:String} IN (SELECT user_hash FROM erasures)',
          { hash },
        );
    },
  );
  return [...kept];
}

export function markVerdictsChanged(
  store: Store,
  calendar: Calendar,
  verdicts: readonly Pick<StoredVerdict, 'ended_at' | 'earlier_ends'>[],
): Promise<void> {
  return markPanesChanged(
    store,
    calendar,
    verdicts.flatMap(({ ended_at, earlier_ends }) => [ended_at, ...earlier_ends]),
  );
}

/** Panes leave out the sessions of a user whose erasure has begun, so this may come before their rows are deleted. */
export async function markSessionsOfUserChanged(store: Store, hash: string): Promise<void> {
  const verdicts = await store.rows<StoredVerdict>(
    'SELECT ended_at, earlier_ends FROM session_rows WHERE arrayExists(id -> SHA256(id) = unhex({hash:String}), user_ids)',
    { hash },
  );
  if (verdicts.length > 0)
    await markVerdictsChanged(store, new Calendar((await weekTimezone(store)) ?? 'UTC'), verdicts);
}
