import type { Result } from '../contract/result.js';
import { asJsonLists } from '../store/sql.js';
import type { Store } from '../store/store.js';

/** The earliest time at which each of these events is already stored, by `eventKey`. */
export async function storedTimes(store: Store, results: readonly Result[]): Promise<Map<string, string>> {
  const times = new Map<string, string>();
  for (const ids of asJsonLists(results.map((result) => result.event_id))) {
    const rows = await store.rows<{ app: string; event_id: string; first: string }>(
      `SELECT app, event_id, min(occurred_at) AS first FROM event_times
       WHERE event_id IN (SELECT arrayJoin(JSONExtract({ids:String}, 'Array(String)')))
       GROUP BY app, event_id`,
      { ids },
    );
    for (const row of rows) times.set(eventKey(row), row.first);
  }
  return times;
}

export function eventKey({ app, event_id }: { app: string; event_id: string }): string {
  return `${app.length}:${app}${event_id}`;
}
