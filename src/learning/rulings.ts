import { MAX_RULED_PHRASES, type Feedback } from '../contract/feedback.js';
import type { LessonState } from '../contract/lesson.js';
import { readFeedback } from '../ingest/feedback.js';
import type { Store } from '../store/store.js';

/** By the id of each lesson that has been ruled on. */
export type Rulings = ReadonlyMap<string, { state: LessonState; edited_text: string | null }>;

export async function readRulings(store: Store): Promise<Rulings> {
  const rows = await store.rows<{ insight_id: string; state: LessonState; edited_text: string | null }>(
    'SELECT insight_id, state, edited_text FROM lesson_rulings',
  );
  return new Map(rows.map(({ insight_id, ...ruling }) => [insight_id, ruling]));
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
  text?: string;
  rater?: string;
  comment?: string;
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
  const read = readFeedback({ kind: 'lesson', ...lesson, ...rest }, { time: Date.now() });
  if (read.kind === 'invalid') throw new BadRuling(read.detail);
  return read.feedback;
}
