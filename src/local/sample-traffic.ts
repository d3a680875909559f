import type { Interaction } from '../contract/interaction.js';
import { SeededRandom } from '../runtime/seeded-random.js';
import { SAMPLE_CONVERSATIONS, SAMPLE_FAULTS } from './sample-conversations.js';

const DAY_MS = 86_400_000;
const DAYS = 42;
const PER_DAY = 120;
const USERS = 40;

/** The demo's planted regression: from this day on, one model's replies are often cut off. */
export const SAMPLE_REGRESSION = { model: 'sample-small', daysAgo: 9, share: 0.35 };

/** Generates six weeks of traffic ending at `now`. It is the same on every run. */
export function sampleTraffic(now: number): Interaction[] {
  const random = new SeededRandom('samples');

  return Array.from({ length: DAYS * PER_DAY }, (_, at) => {
    const daysAgo = DAYS - (at + random.fraction()) / PER_DAY;
    const [app, conversations] = random.pick(Object.entries(SAMPLE_CONVERSATIONS));
    const [question, answer] = random.pick(conversations);
    const model = random.pick(['sample-large', SAMPLE_REGRESSION.model]);
    const regressed = model === SAMPLE_REGRESSION.model && daysAgo < SAMPLE_REGRESSION.daysAgo;
    const cutOff = random.fraction() < (regressed ? SAMPLE_REGRESSION.share : 0.01);
    const reply = random.fraction() < 0.03 ? random.pick(SAMPLE_FAULTS) : answer;
    return {
      event_id: `sample-${at + 1}`,
      occurred_at: new Date(now - daysAgo * DAY_MS).toISOString(),
      occurred_at_defaulted: false,
      app,
      model,
      user_id: `sample-user-${random.between(1, USERS)}`,
      session_id: `sample-session-${at + 1}`,
      task_id: null,
      input_text: question,
      output_text: cutOff ? reply.slice(0, reply.length * (0.5 + 0.3 * random.fraction())) : reply,
      history: [],
      context: { sample: true },
      reflect: random.fraction() > 0.02,
      version: null,
      tags: {},
    };
  });
}
