// The rows that give each session its subject.
import { userHash } from '../../contract/ids.js';
import type { Store } from '../../platform/store/store.js';
import { writeUnlessErased } from '../erased.js';
import type { Request } from './cells.js';

/** A row of `session_subjects`, whose migration explains the columns. */
export interface Assignment extends Request {
  week_start: string;
  app: string;
  session: string;
  seen_from: string;
  seen_until: string;
  event_id: string;
  user_id: string;
  occurred_at: string;
  model: string;
  revision: number;
  embedded_after: number;
  discovery: number;
  sampled_in: number;
  member_of: number;
}

/** A session's hash has more digits than a number can hold, so it is read as text. */
export const SELECT_ASSIGNMENTS = 'SELECT * REPLACE (toString(session) AS session) FROM';

export async function storeAssignments(store: Store, rows: readonly Assignment[]): Promise<void> {
  await writeUnlessErased(
    store,
    rows.map((row) => ({ row, users: [row.user_id] })),
    (kept) =>
      store.insert(
        'session_subjects',
        kept.map(({ row }) => row),
      ),
    async (erased) => {
      for (const hash of new Set(erased.map(({ row }) => userHash(row.user_id))))
        await store.mutate('session_subjects', 'DELETE', 'SHA256(user_id) = unhex({hash:String})', { hash });
    },
  );
}
