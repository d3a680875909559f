import type { Session } from '../../dashboard/responses.js';
import { reflectionOf, type StoredRow } from '../../pipeline/record/look-ups.js';
import { readQuery } from '../../platform/store/sql.js';
import type { Store } from '../../platform/store/store.js';

const SESSION = readQuery('http/views/sql/session');

/** A reply with the other turns of its session, oldest first, each with its feedback. */
export async function readSession(
  store: Store,
  reply: { judge: string; app: string; event_id: string },
): Promise<Session | undefined> {
  const keys = await store.rows<{ day: string; event_id: string; total: number }>(SESSION, reply);
  if (!keys[0]) return undefined;
  const turns = { ...reply, keys: JSON.stringify(keys.map(({ day, event_id }) => [day, event_id])) };
  const KEYS = "SELECT arrayJoin(JSONExtract({keys:String}, 'Array(Tuple(Date, String))')) AS key";
  const rows = await store.rows<StoredRow>(
    `SELECT * FROM reflections WHERE judge = {judge:String} AND app = {app:String} AND (toDate(occurred_at), event_id) IN (${KEYS})
     ORDER BY occurred_at, length(history), event_id`,
    turns,
  );
  const feedback = await store.rows<Session['turns'][number]['feedback'][number] & { event_id: string }>(
    `SELECT event_id, kind, rater, helpfulness, clarity, comment FROM feedback
     WHERE app = {app:String} AND event_id IN (SELECT key.2 FROM (${KEYS})) AND (coalesce(helpfulness, clarity) IS NOT NULL OR comment IS NOT NULL)
     ORDER BY occurred_at LIMIT 1000`,
    turns,
  );
  return {
    total: keys[0].total,
    turns: rows.map((row) => ({
      ...reflectionOf(row),
      feedback: feedback.filter(({ event_id }) => event_id === row.event_id),
    })),
  };
}
