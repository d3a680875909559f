import { SAMPLE_CONVERSATIONS } from '../../src/cli/demo/sample-conversations.js';

const PAIRS = Object.values(SAMPLE_CONVERSATIONS).flat();

/** The nth of a varied series of events. Every third reply is cut off. */
export function event(n, fields = {}) {
  const [input_text, reply] = PAIRS[n % PAIRS.length];
  const output_text = n % 3 === 2 ? reply.slice(0, 90 + (n % 17)) : reply;
  return { event_id: `e${n}`, occurred_at: '2026-03-04T12:00:00Z', input_text, output_text, ...fields };
}

export function events(count, fields = () => ({}), from = 0) {
  return Array.from({ length: count }, (_, at) => event(from + at, fields(from + at)));
}
