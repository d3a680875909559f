import type { Feedback } from '../../contract/feedback.js';
import { feedbackHash, userHash } from '../../contract/ids.js';
import type { Published } from '../../contract/result.js';
import { redact } from '../../platform/masking/redact.js';
import type { Settings } from '../../platform/settings/settings.js';
import { asJsonLists } from '../../platform/store/sql.js';
import type { Store } from '../../platform/store/store.js';
import { anyoneIsErased, deleteErasedFeedback, erasedAmong } from '../erased.js';

type Privacy = Pick<Settings, 'REDACT' | 'KEEP_TEXT'>;

/** Masks a comment like any other text, or drops it if no text is kept. */
export function masked<T extends Feedback>(feedback: T, { REDACT, KEEP_TEXT }: Privacy): T {
  const { comment, text } = feedback;
  return {
    ...feedback,
    comment: KEEP_TEXT && comment !== null ? redact(comment, REDACT).text : null,
    text: text && redact(text, REDACT).text,
  };
}

/**
 * Stores the feedback, unless it is from a forgotten user or about one of their events. Returns how much it
 * stored. Storing the same feedback again changes nothing.
 */
export async function storeFeedback(
  store: Store,
  privacy: Privacy,
  given: readonly Published<Feedback>[],
): Promise<number> {
  if (given.length === 0) return 0;
  let rows = (await withFirstTimes(store, given)).map(({ import_id, ...feedback }) => ({
    published_at: 0,
    ...masked(feedback, privacy),
    rater: feedback.rater ?? feedback.user_id,
    event_hash: feedback.kind === 'lesson' ? '' : feedbackHash(feedback.app ?? '', feedback),
  }));
  if (await anyoneIsErased(store)) {
    const people = ({ kind, rater, user_id }: Feedback): string[] =>
      [kind === 'lesson' ? null : rater, user_id].flatMap((id) => (id === null ? [] : userHash(id)));
    const users = await erasedAmong(store, rows.flatMap(people));
    const events = await store.among(
      'erased_events',
      'event_hash',
      rows.map(({ event_hash }) => event_hash),
    );
    rows = rows.filter((row) => !(events.has(row.event_hash) || people(row).some((hash) => users.has(hash))));
  }
  await store.insert('feedback_rows', await withQueued(store, rows));
  // An erasure that began during the insert may have missed the new rows.
  if (await anyoneIsErased(store)) await deleteErasedFeedback(store);
  return rows.length;
}

/** Rows that are imported again must not overrule what was said since their first import. */
async function withFirstTimes<T extends Feedback>(store: Store, given: readonly T[]): Promise<readonly T[]> {
  const imported = given.flatMap(({ import_id, occurred_at }) =>
    import_id ? { import_id, occurred_at } : [],
  );
  await store.insert('feedback_imports', imported);
  const times = new Map<string | undefined, string>();
  for (const ids of asJsonLists(imported.map(({ import_id }) => import_id))) {
    const rows = await store.rows<{ import_id: string; first: string }>(
      `SELECT import_id, min(occurred_at) AS first FROM feedback_imports
       WHERE import_id IN JSONExtract({ids:String}, 'Array(String)') GROUP BY import_id`,
      { ids },
    );
    for (const { import_id, first } of rows) times.set(import_id, first);
  }
  return given.map((one) => ({ ...one, occurred_at: times.get(one.import_id) ?? one.occurred_at }));
}

/** A review is from the queue if it says so, or if this store's queue has offered its reply. */
async function withQueued<T extends Feedback & { event_hash: string; published_at: number }>(
  store: Store,
  rows: T[],
): Promise<T[]> {
  const unmarked = rows.filter(({ kind, queued }) => kind === 'review' && !queued);
  if (unmarked.length === 0) return rows;
  const offered = await store.among(
    'review_offers',
    'event_hash',
    unmarked.map(({ event_hash }) => event_hash),
  );
  const { since } = await store.row<{ since: number }>(
    'SELECT 1000 * toUnixTimestamp(min(applied_at)) AS since FROM schema_migrations WHERE version = 13',
  );
  // The topic may hold reviews from before offers were noted. They counted then, so they still do.
  const isEarlier = ({ queued, published_at }: T): boolean =>
    queued === undefined && published_at > 0 && published_at < since;
  return rows.map((row) =>
    row.kind === 'review'
      ? { ...row, queued: row.queued || offered.has(row.event_hash) || isEarlier(row) }
      : row,
  );
}

/** The number of events that have feedback, and that the store does not have. */
export async function countUnknownEvents(store: Store): Promise<number> {
  const { events } = await store.row<{ events: number }>(
    `SELECT uniqExact(app, event_id) AS events FROM feedback WHERE event_id IS NOT NULL AND (event_id, app) NOT IN (
       SELECT event_id, app FROM event_times WHERE event_id IN (SELECT event_id FROM feedback_rows))`,
  );
  return events;
}
