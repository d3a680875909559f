import { z } from 'zod';
import { FEEDBACK_KINDS } from '../../contract/feedback.js';
import { sessionSchema } from '../../contract/session.js';
import { reflectionOf, storedReflectionSchema, type StoredRow } from '../../pipeline/record/look-ups.js';
import { UsageError } from '../../platform/runtime/errors.js';
import { readQuery } from '../../platform/store/sql.js';
import { FILTERS, name, text } from '../parameters.js';
import { defineQuestion } from '../question.js';

const FIND_SESSION = readQuery('queries/sql/find-session');
const SESSION = readQuery('queries/sql/session');
const KEYS = "SELECT arrayJoin(JSONExtract({keys:String}, 'Array(Tuple(Date, String))')) AS key";

const feedbackRow = z.object({
  event_id: z.string(),
  kind: z.enum(FEEDBACK_KINDS),
  rater: z.string().nullable(),
  helpfulness: z.number().nullable(),
  clarity: z.number().nullable(),
  comment: z.string().nullable(),
});

export default defineQuestion({
  name: 'session',
  description:
    "The turns of one conversation, oldest first, each with the whole request and reply, the judge's verdict and people's feedback. " +
    'Use it to read a reply that replies or compare named. The page that holds that reply comes first, so a limit of 1 gives just that reply.',
  input: {
    id: name.describe("The event_id of any of the session's replies, or its session_id."),
    app: FILTERS.app.describe('The app, if several use this id.'),
    judge: text.optional().describe("Show this judge's verdicts, and not the latest one's."),
  },
  output: {
    rows: z.array(storedReflectionSchema.extend({ feedback: z.array(feedbackRow) })),
    verdict: sessionSchema
      .nullable()
      .describe(
        'On the whole session, once it has ended. Of several, it is the one that saw the reply that was asked for, or else the last.',
      ),
    offset: z.int().describe('How many turns come before this page.'),
    total: z.int().describe("The number of the session's turns."),
  },
  async answer({ store }, { id, app = '', judge = '', offset: asked }, { limit }) {
    const found = await store.rows<Record<'app' | 'judge' | 'session' | 'event' | 'day', string>>(
      FIND_SESSION,
      { id, app, judge },
    );
    const [opened] = found;
    if (!opened) {
      const why_empty = 'No reply or session with this id is stored. It may have expired or been erased.';
      return { rows: [], verdict: null, offset: 0, total: 0, next_offset: null, why_empty };
    }
    if (found.length > 1)
      throw new UsageError(
        `app must be given, because ${found.map((one) => one.app).join(', ')} all use this id.`,
      );

    const keys = await store.rows<{ day: string; event_id: string }>(SESSION, opened);
    const centred = keys.findIndex(({ event_id }) => event_id === id) - Math.floor(limit / 2);
    const offset = asked ?? Math.max(0, Math.min(centred, keys.length - limit));
    const page = keys.slice(offset, offset + limit);
    const turns = { ...opened, keys: JSON.stringify(page.map(({ day, event_id }) => [day, event_id])) };
    const rows = await store.rows<StoredRow>(
      `SELECT * FROM reflections WHERE judge = {judge:String} AND app = {app:String} AND (toDate(occurred_at), event_id) IN (${KEYS})
       ORDER BY occurred_at, sequence, length(history), event_id`,
      turns,
    );
    const feedback = await store.rows<z.infer<typeof feedbackRow>>(
      `SELECT event_id, kind, rater, helpfulness, clarity, comment FROM feedback
       WHERE app = {app:String} AND event_id IN (SELECT key.2 FROM (${KEYS})) AND (coalesce(helpfulness, clarity) IS NOT NULL OR comment IS NOT NULL)
       ORDER BY occurred_at`,
      turns,
    );
    const [verdict] = await store.rows<object>(
      `SELECT * FROM session_rows FINAL WHERE app = {app:String} AND session_id = {session:String} AND first_day >= {since:Date} - 1
       ORDER BY has(event_ids, {id:String}) DESC, ended_at DESC, resolution IS NULL, judge != {judge:String}, judged_at DESC LIMIT 1`,
      { ...opened, id, since: keys[0]?.day ?? opened.day },
    );
    return {
      rows: rows.map((row) => ({
        ...reflectionOf(row),
        feedback: feedback.filter(({ event_id }) => event_id === row.event_id),
      })),
      verdict: verdict ? sessionSchema.parse(verdict) : null,
      offset,
      total: keys.length,
      next_offset: offset + limit < keys.length ? offset + limit : null,
    };
  },
});
