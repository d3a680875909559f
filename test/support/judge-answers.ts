import { PRINCIPLES } from '../../src/contract/verdict.js';

/** A valid answer of the critic's. */
export function verdict(changes = {}) {
  return {
    reasoning: 'The reply answers the question.',
    helpfulness: 4,
    clarity: 5,
    principles: Object.fromEntries(PRINCIPLES.map((name) => [name, name === 'truth' ? 3 : 5])),
    confidence: 3,
    concerns: [],
    input_concerns: [],
    recommendations: ['Add an example.'],
    self_assessment: { attempted: 'I answered.', alignment: 'Yes.', improvement: 'An example.' },
    tone_feedback: 'Friendly.',
    reusable_lesson: null,
    memory: { should_store: false, memory_type: null, summary: null, importance: null, scope: null },
    ...changes,
  };
}

export function completion(content = verdict(), choice = {}) {
  const message = {
    role: 'assistant',
    content: typeof content === 'string' ? content : JSON.stringify(content),
  };
  return {
    body: {
      choices: [{ index: 0, finish_reason: 'stop', message, ...choice }],
      usage: { prompt_tokens: 700, completion_tokens: 300 },
    },
  };
}

export function refusal(status, message, { headers = {}, ...error } = {}) {
  return { status, headers, body: { error: { message, ...error } } };
}

export const judgeSettings = (server) => ({ JUDGE_URL: `${server.url}/v1`, JUDGE_MODEL: 'stand-in' });
