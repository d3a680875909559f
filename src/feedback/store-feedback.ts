import type { Feedback } from '../contract/feedback.js';
import { eventHash, userHash } from '../contract/ids.js';
import { deleteErasedFeedback, erasedEventsAmong } from '../privacy/erased-events.js';
import { anyoneIsErased, erasedAmong } from '../privacy/erased-users.js';
import { redact } from '../privacy/redact.js';
import type { Settings } from '../settings/settings.js';
import type { Store } from '../store/store.js';

type Privacy = Pick<Settings, 'REDACT' | 'KEEP_TEXT'>;

/** Masks a comment like any other text, or drops it if no text is kept. */
export function masked(feedback: Feedback, { REDACT, KEEP_TEXT }: Privacy): Feedback {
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
  given: readonly Feedback[],
): Promise<number> {
  if (given.length === 0) return 0;
  let rows = given.map((feedback) => ({
    ...masked(feedback, privacy),
    rater: feedback.rater ?? feedback.user_id,
    event_hash: feedback.event_id === null ? '' : eventHash(feedback.app ?? '', feedback.event_id),
  }));
  if (await anyoneIsErased(store)) {
    const people = ({ kind, rater, user_id }: Feedback): string[] =>
      [kind === 'lesson' ? null : rater, user_id].flatMap((id) => (id === null ? [] : userHash(id)));
    const users = await erasedAmong(store, rows.flatMap(people));
    const events = await erasedEventsAmong(
      store,
      rows.map(({ event_hash }) => event_hash),
    );
    rows = rows.filter((row) => !(events.has(row.event_hash) || people(row).some((hash) => users.has(hash))));
  }
  await store.insert('feedback_rows', rows);
  // An erasure that began during the insert may have missed the new rows.
  if (await anyoneIsErased(store)) await deleteErasedFeedback(store);
  return rows.length;
}
