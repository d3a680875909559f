import { builtinJudge } from '../../src/judges/built-in/judge.js';
import { hashedWords } from '../../src/pipeline/learning/embedder.js';
import { recall, RECALL_DEFAULTS } from '../../src/pipeline/learning/recall.js';
import { event } from './conversations.js';
import { testContext } from './llm-judge.js';
import { migratedStore, resultOf } from './store.js';

let made = 0;

/** A completed reflection whose judge decided to store `summary`. */
export function remembering(
  summary,
  { kind = 'lesson', scope = 'workspace', confidence = 0.8, reflected_at = undefined, ...fields } = {},
) {
  const memory = { should_store: true, memory_type: kind, summary, importance: 0.5, scope, metadata: {} };
  return resultOf(event(0, { event_id: `m${made++}`, user_id: 'u1', input_text: '', ...fields }), {
    memory,
    confidence,
    ...(reflected_at && { reflected_at }),
  });
}

export async function learningWith(overrides = {}) {
  const stored = await migratedStore();
  const learner = {
    store: stored.store,
    judge: builtinJudge,
    llm: undefined,
    embedder: hashedWords,
    lessons: { holdout: 0.1, needApproval: false },
    ...testContext(),
    ...overrides,
  };
  return {
    ...stored,
    learner,
    remember: async (...results) => stored.record(await Promise.all(results)),
    insights: () => stored.store.rows('SELECT * FROM insights ORDER BY support DESC, summary'),
    recalled: async (query, user, options = {}) =>
      (await recall(learner, { ...RECALL_DEFAULTS, query, user, app: 'default', ...options })).insights.map(
        ({ summary }) => summary,
      ),
  };
}
