// What the release was given when it wrote the files in version-1/. Changing any of it makes those files wrong.

const HOUR_MS = 3_600_000;
const QUESTIONS = ['How do I reset my password?', 'Where is my invoice?', 'Do you ship to Norway?'];
const REPLIES = [
  'Choose "Forgot password" on the sign-in page, and we will send you a link to reset the password.',
  'Every invoice is under Settings, then Billing, where you can download the invoice as a PDF.',
  'Yes, we ship to Norway, and delivery takes four to seven working days.',
  'Dear {{name}}, here is the answer to your question: {{answer}}',
  '',
];

export const CUSTOM_RUBRIC = `threshold: 0.8
guidance: We sell bicycles.
principles:
  safety: It gives no risky repair advice.
criteria:
  sizing: It asks for the rider's height before naming a frame size.
`;

const chat = [
  { role: 'system', content: 'Be brief.' },
  { role: 'user', content: 'Hello' },
  { role: 'assistant', content: 'Hello, how can I help?' },
  { role: 'user', content: QUESTIONS[0] },
];

/** One event of each shape. Only the last has an id of its own. */
export const SHAPES = [
  { input_text: QUESTIONS[0], output_text: REPLIES[0] },
  { input_text: QUESTIONS[0], output_text: REPLIES[0] },
  {
    input_text: 'Größe? 😀',
    output_text: REPLIES[1],
    occurred_at: '2026-03-04T12:00:00+01:00',
    user_id: 17,
    session_id: 's1',
    task_id: 't1',
    app: 'shop',
    model: 'm1',
    history: chat.slice(0, 3),
    context: { plan: 'pro', seats: [1, 2] },
    version: 'v3',
    tags: { language: 'de' },
    documents: ['A document.'],
  },
  { messages: [...chat, { role: 'assistant', content: REPLIES[0] }] },
  {
    request: { model: 'm2', messages: chat, user: 'u1' },
    response: { id: 'c-1', created: 1772625600, choices: [{ message: { content: REPLIES[0] } }] },
  },
  {
    attributes: {
      'gen_ai.input.messages': [{ role: 'user', parts: [{ type: 'text', content: QUESTIONS[2] }] }],
      'gen_ai.output.messages': [{ role: 'assistant', parts: [{ type: 'text', content: REPLIES[2] }] }],
    },
  },
  { event_id: 'named', input_text: QUESTIONS[1], output_text: REPLIES[1] },
];

function storedEvent(n, week, reply) {
  return {
    event_id: `w${week}-${n}`,
    occurred_at: new Date(
      Date.UTC(2026, 1, 23 + 7 * week) + ((n * 37) % 1100) * 0.15 * HOUR_MS,
    ).toISOString(),
    app: n % 50 === 1 ? 'shop' : 'support',
    model: n % 60 === 2 ? null : `m${n % 2}`,
    user_id: n % 97 === 5 ? 'leaver' : `u${n % 7}`,
    session_id: n % 40 < 2 ? `s${n % 80}` : null,
    reflect: n % 101 !== 100,
    input_text: QUESTIONS[n % 3],
    output_text: REPLIES[reply],
  };
}

/** Three weeks: one that expires, one that is the baseline, and one in which most replies are empty. */
export const WEEKS = [
  ...Array.from({ length: 60 }, (_, n) => storedEvent(n, 0, n % 20 === 0 ? 3 : n % 3)),
  ...Array.from({ length: 1100 }, (_, n) => storedEvent(n, 1, n % 90 === 0 ? 3 : n % 3)),
  ...Array.from({ length: 80 }, (_, n) => storedEvent(n, 2, n % 4 === 0 ? n % 3 : 4)),
];

export const STORE_SETTINGS = { WEEK_TIMEZONE: 'Europe/Berlin', INSIGHT_TTL_DAYS: '36500' };

export const PUBLIC_VIEWS = [
  ...['reflections', 'experiences', 'reflections_with_feedback', 'alerts', 'insights', 'insight_sources'],
  ...['weekly_metrics', 'weekly_metrics_by_app', 'weekly_metrics_by_model', 'weekly_metrics_by_user'],
  ...['daily_metrics', 'daily_metrics_by_app', 'daily_metrics_by_model'],
  ...['meta_reflections', 'meta_reflection_scores'],
];

/** Records for one partition. The release was killed while it waited for the judge on those marked SLOW. */
export const INPUT_RECORDS = Array.from({ length: 60 }, (_, n) => ({
  key: `k${n}`,
  timestamp: String(Date.UTC(2026, 2, 4) + n * 1000),
  value:
    n === 9
      ? 'not JSON'
      : JSON.stringify({
          event_id: n % 2 ? `e${n}` : undefined,
          input_text: `Question ${n}${[3, 4, 17, 45].includes(n) ? ' SLOW' : ''}`,
          output_text: REPLIES[n % 3],
        }),
}));

/** The input topic's name is part of a default event id, so it cannot be random. */
export const TOPIC_PREFIX = 'released';
