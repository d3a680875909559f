import { MAX_RULED_PHRASES, type Feedback } from '../../contract/feedback.js';
import type { LessonState } from '../../contract/insight.js';
import type { Store } from '../../platform/store/store.js';
import { readFeedback, type ReadFeedback } from '../ingest/feedback.js';

interface Ruled {
  state: LessonState;
  edited_text: string | null;
  /** An edit that was made before the lesson was shared, and the only user who may see it. */
  private_text: string | null;
  private_to: string;
}

/** By the id of each lesson that has been ruled on. */
export type Rulings = ReadonlyMap<string, Ruled>;

/** A retired lesson is also listed under the ids that were merged into it, which an older index still uses. */
export async function readRulings(store: Store): Promise<Rulings> {
  const rows = await store.rows<Ruled & { insight_id: string; merged: string[] }>(
    `SELECT insight_id, state, edited_text, private_text, private_to, if(state = 'retired', phrase_ids, []) AS merged
     FROM lesson_rulings LEFT JOIN (
       SELECT insight_id, groupArray(phrase_id) AS phrase_ids FROM phrase_links FINAL GROUP BY insight_id
     ) AS links USING (insight_id)`,
  );
  return new Map(
    rows.flatMap(({ insight_id, merged, ...ruled }) => [insight_id, ...merged].map((id) => [id, ruled])),
  );
}

/** What a command or a route says of a lesson that it has just ruled on. */
export async function outcomeOf(
  store: Store,
  insight_id: string,
): Promise<{ insight_id: string; state?: LessonState; edited_text: string | null }> {
  const ruled = (await readRulings(store)).get(insight_id);
  return { insight_id, state: ruled?.state, edited_text: ruled?.private_text ?? ruled?.edited_text ?? null };
}

/** The ruling cannot be made. The message says why. */
export class BadRuling extends Error {
  constructor(
    message: string,
    readonly isUnknown = false,
  ) {
    super(message);
  }
}

const MIN_ID_CHARS = 6;

export interface RulingRequest {
  /** The lesson's id, the start of it, or the id that one of its wordings had before a merge. */
  id: string;
  ruling: NonNullable<Feedback['ruling']>;
  text?: string | null;
  rater?: string | null;
  comment?: string | null;
  occurred_at?: string;
  undone?: boolean;
}

/** Builds the feedback for a ruling. It names the lesson's wordings, so that it holds in a rebuilt store before they are merged again. */
export async function rulingOn(store: Store, { id, ...rest }: RulingRequest): Promise<Feedback> {
  if (id.length < MIN_ID_CHARS)
    throw new BadRuling(`Give at least ${MIN_ID_CHARS} characters of the lesson's id.`);
  const found = await store.rows<{ insight_id: string; app: string; phrase_ids: string[] }>(
    `SELECT insight_id, any(app) AS app, groupUniqArrayIf(${MAX_RULED_PHRASES})(phrase_id, phrase_id != insight_id) AS phrase_ids
     FROM insight_sources WHERE kind = 'lesson' GROUP BY insight_id
     HAVING startsWith(insight_id, {id:String}) OR max(startsWith(phrase_id, {id:String})) LIMIT 2`,
    { id: id.toLowerCase() },
  );
  const [lesson] = found;
  if (!lesson) throw new BadRuling('No lesson has this id. `afterthought lessons` lists them.', true);
  if (found.length > 1) throw new BadRuling('Several lessons have an id that starts so. Give more of it.');
  const user_id = rest.ruling === 'edit' ? await authorIfPrivate(store, lesson.insight_id) : undefined;
  const read = readFeedback({ kind: 'lesson', ...lesson, ...rest, user_id }, { time: Date.now() });
  if (read.kind === 'invalid') throw new BadRuling(read.detail);
  return read.feedback;
}

/**
 * Completes a ruling that a person wrote as plain feedback, so that a short id works and a private edit stays private.
 * One that lists its wordings was built here before. Other feedback is returned as it is.
 */
export async function completeRuling(store: () => Promise<Store>, read: ReadFeedback): Promise<ReadFeedback> {
  if (read.kind === 'invalid') return read;
  const {
    insight_id: id,
    ruling,
    phrase_ids,
    text,
    rater,
    comment,
    occurred_at,
    user_id,
    undone,
  } = read.feedback;
  if (id === null || ruling === null || phrase_ids !== null) return read;
  try {
    const completed = await rulingOn(await store(), {
      id,
      ruling,
      text,
      rater,
      comment,
      occurred_at,
      undone,
    });
    return { kind: 'feedback', feedback: { ...completed, user_id: user_id ?? completed.user_id } };
  } catch (error) {
    if (error instanceof BadRuling) return { kind: 'invalid', detail: `insight_id: ${error.message}` };
    throw error;
  }
}

/** Whether an edit changes no word, so that it would only start the measurement again. `seen` is the wording that its author began from. */
export async function changesNothing(
  store: Store,
  { ruling, insight_id, text }: Feedback,
  seen?: string,
): Promise<boolean> {
  if (ruling !== 'edit') return false;
  const [lesson] = await store.rows<{ summary: string }>(
    'SELECT summary FROM ruled_insights WHERE insight_id = {id:String}',
    { id: insight_id ?? '' },
  );
  const isCurrent = (wording: string | null): boolean =>
    wording?.trim().split(/\s+/).join(' ') === lesson?.summary.trim().split(/\s+/).join(' ');
  if (isCurrent(text)) return true;
  if (seen !== undefined && !isCurrent(seen))
    throw new BadRuling(`Someone has changed it meanwhile, to: ${lesson?.summary ?? ''}`);
  return false;
}

/** The user whose wording a lesson has, unless it is shared. */
async function authorIfPrivate(store: Store, id: string): Promise<string | undefined> {
  const [author] = await store.rows<{ user_id: string }>(
    `SELECT source.user_id AS user_id FROM insight_sources AS source JOIN all_insights AS lesson USING (insight_id)
     WHERE insight_id = {id:String} AND NOT lesson.shared
     ORDER BY source.summary = lesson.summary DESC, source.user_id = 'anonymous', source.occurred_at LIMIT 1`,
    { id },
  );
  return author?.user_id;
}
