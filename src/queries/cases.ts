// Picks stored replies as the cases of an experiment. It is asked like a question, but only by its command and the dashboard.
import { z } from 'zod';
import { interactionSchema, type Turn } from '../contract/interaction.js';
import { addDays } from '../contract/week.js';
import { FAILURE_SHARE, isOfSessions, paneMetric, RESOLUTION, STRUGGLE } from '../pipeline/figures/metric.js';
import { parametersOf, WITH_REPLIES_IN_SLICE } from '../pipeline/figures/selection.js';
import { beforeRequest } from '../pipeline/ingest/messages/tool-calls.js';
import { MAX_REPLIES } from '../pipeline/sessions/parts.js';
import { readReplies, type StoredReply } from '../pipeline/sessions/stored.js';
import type { Parameters, Store } from '../platform/store/store.js';
import { amount } from './parameters.js';
import { defineQuestion } from './question.js';
import { conditionsOnReplies, REPLY_FILTERS } from './questions/replies.js';
import { SESSION_CONDITIONS, SESSION_FILTERS } from './questions/sessions.js';
import { conditionsAsked, scopeOf } from './scope.js';

const MAX_COUNT = 1000;
/** No more sessions than this are looked at for those that are whole. */
const MAX_CANDIDATES = 5000;
const READ_AT_ONCE = 100;
const AT_RANDOM = 'sipHash64(session_hash), sipHash64(event_id)';

const caseSchema = interactionSchema.omit({ lessons: true });
type Case = z.infer<typeof caseSchema>;
const row = caseSchema.extend({ set: z.enum(['failure', 'ordinary']) });

interface Candidate {
  app: string;
  event_id: string;
  session_id: string | null;
  session: string;
  occurred_at: string;
}

type Found = Candidate & { reply: Case };

const question = defineQuestion({
  name: 'cases',
  description:
    'Interactions for `afterthought experiment`. Half are failures, which are the lowest-scoring replies that match. ' +
    'Half are ordinary replies of the same app and period, which show what a fix breaks. A session gives at most one.',
  input: {
    ...REPLY_FILTERS,
    ...SESSION_FILTERS,
    count: amount(MAX_COUNT).default(100).describe('How many cases to give, in both sets together.'),
  },
  output: { rows: z.array(row) },
  async answer({ store, calendar }, filters) {
    const { selection, judge, alert, ...scope } = await scopeOf(store, filters, calendar, 'replies');
    const ofSessions =
      isOfSessions(scope.metric) ||
      (alert?.of_sessions ?? false) ||
      (filters.cause ?? filters.signal) !== undefined;
    const { where, values } = ofSessions
      ? conditionsAsked(SESSION_CONDITIONS, filters)
      : await conditionsOnReplies(store, filters);
    const { outcome = scope.metric === FAILURE_SHARE ? 'failed' : 'completed' } = filters;
    const metric = ofSessions ? RESOLUTION : paneMetric(scope);
    // A session gives the reply where it went wrong, or else its last.
    const bySignals = alert?.of_sessions && paneMetric(alert) === STRUGGLE ? 'empty(signals), ' : '';
    const matches = await candidates(
      store,
      ofSessions
        ? `${where} AND (cause IS NOT NULL OR notEmpty(signals) OR resolution < 1)`
        : `${where} AND input_text IS NOT NULL AND score IS NOT NULL`,
      `${ofSessions ? `${bySignals}resolution, length(signals) DESC` : 'score'}, ${AT_RANDOM}`,
      {
        ...parametersOf(judge, selection, metric),
        ...values,
        ...(!ofSessions && { type: `reflection_${outcome}` }),
      },
    );
    const failures = await wholeOnes(store, matches, Math.ceil(filters.count / 2));

    const taken = new Set(failures.found.map(({ session }) => session));
    const others = await candidates(
      store,
      "input_text IS NOT NULL AND has(JSONExtract({apps:String}, 'Array(String)'), app)",
      AT_RANDOM,
      {
        ...parametersOf(judge, { ...selection, slice: new Map() }),
        apps: JSON.stringify([...new Set(failures.found.map(({ app }) => app))]),
      },
    );
    const ordinary = await wholeOnes(
      store,
      others.filter(({ session }) => !taken.has(session)),
      Math.min(failures.found.length, Math.floor(filters.count / 2)),
    );

    // Where the failures would take most of a small app's sessions, the better ones serve as ordinary.
    const all = [...failures.found, ...ordinary.found];
    const clipped = new Set([...failures.clipped, ...ordinary.clipped]).size;
    return {
      rows: all.map(({ reply }, at) => ({
        set: at < all.length / 2 ? ('failure' as const) : ('ordinary' as const),
        ...reply,
      })),
      next_offset: null,
      notes: [
        clipped > 0
          ? `Left out ${clipped} ${clipped === 1 ? 'reply' : 'replies'} whose text was clipped.`
          : [],
        all.length > 0 && all.length < filters.count
          ? `There are only ${all.length} cases, because too few sessions match.`
          : [],
      ].flat(),
      why_empty: 'No reply that has its whole text matches. Try an earlier day or fewer filters.',
    };
  },
});
export default { ...question, input: question.input.omit({ limit: true, offset: true }) };

/** The first reply of each session in this order. */
function candidates(
  store: Store,
  where: string,
  order: string,
  parameters: Parameters,
): Promise<Candidate[]> {
  return store.rows(
    `${WITH_REPLIES_IN_SLICE} SELECT app, event_id, session_id, toString(session_hash) AS session, occurred_at FROM replies_in_slice
     WHERE ${where} ORDER BY ${order} LIMIT 1 BY session_hash LIMIT ${MAX_CANDIDATES}`,
    parameters,
  );
}

/** The first `wanted` candidates whose text is whole, and the sessions of the clipped ones before them. */
async function wholeOnes(
  store: Store,
  all: readonly Candidate[],
  wanted: number,
): Promise<{ found: Found[]; clipped: string[] }> {
  const [found, clipped] = [[] as Found[], [] as string[]];
  for (let from = 0; from < all.length && found.length < wanted; from += READ_AT_ONCE) {
    const some = all.slice(from, from + READ_AT_ONCE);
    const replies = await readReplies(
      store,
      some.map(({ app, event_id, occurred_at }) => ({
        app,
        ids: [event_id],
        from: occurred_at,
        to: occurred_at,
      })),
    );
    const earlier = await earlierReplies(
      store,
      replies.flat().filter(({ history }) => !beforeRequest(history).some(({ role }) => role === 'user')),
    );
    for (const [at, candidate] of some.entries()) {
      const [reply] = replies[at] ?? [];
      if (!reply || found.length === wanted) continue;
      const before = earlier.get(reply) ?? [];
      if ([reply, ...before].some(({ truncated }) => truncated)) clipped.push(candidate.session);
      else found.push({ ...candidate, reply: interactionOf(reply, before) });
    }
  }
  return { found, clipped };
}

/** A producer need not send `history`, but a later turn makes no sense without the turns of the day before it. */
async function earlierReplies(
  store: Store,
  replies: readonly StoredReply[],
): Promise<Map<StoredReply, StoredReply[]>> {
  const inSessions = replies.filter(({ session_id }) => session_id !== null);
  const keys = inSessions.flatMap(({ app, session_id, occurred_at }) =>
    [-1, 0].map((days) => [addDays(occurred_at.slice(0, 10), days), app, session_id]),
  );
  const rows = await store.rows<{ app: string; session_id: string; ids: string[] }>(
    `SELECT app, session_id, groupUniqArray(${MAX_REPLIES})(event_id) AS ids FROM reflection_rows
     WHERE (toDate(occurred_at), app, ifNull(session_id, '')) IN (SELECT arrayJoin(JSONExtract({keys:String}, 'Array(Tuple(Date, String, String))')))
     GROUP BY app, session_id HAVING length(ids) > 1`,
    { keys: JSON.stringify(keys) },
  );
  const sessions = await readReplies(
    store,
    inSessions.map(({ app, session_id, event_id, occurred_at }) => ({
      ...{ app, from: addDays(occurred_at.slice(0, 10), -1), to: occurred_at },
      ids: new Set([
        event_id,
        ...(rows.find((one) => one.app === app && one.session_id === session_id)?.ids ?? []),
      ]),
    })),
  );
  return new Map(
    inSessions.map((reply, at) => [
      reply,
      sessions[at]?.slice(
        0,
        sessions[at].findIndex(({ event_id }) => event_id === reply.event_id),
      ) ?? [],
    ]),
  );
}

function interactionOf(reply: StoredReply, earlier: readonly StoredReply[]): Case {
  const {
    event_id,
    app,
    session_id,
    user_id,
    occurred_at,
    model,
    version,
    tags,
    input_text,
    output_text,
    documents,
    tool_calls,
  } = reply;
  const turns = earlier.flatMap((one): Turn[] => [
    { role: 'user', content: one.input_text },
    { role: 'assistant', content: one.output_text },
  ]);
  return {
    ...{
      event_id,
      input_text,
      output_text,
      app,
      session_id,
      user_id,
      occurred_at,
      model,
      version,
      tags,
      documents,
    },
    history: [...beforeRequest(reply.history), ...turns],
    context: JSON.parse(reply.context ?? 'null') as Record<string, unknown> | null,
    tool_calls: [...tool_calls],
  };
}
