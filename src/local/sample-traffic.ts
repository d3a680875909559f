import type { Interaction } from '../contract/interaction.js';
import { SeededRandom } from '../runtime/seeded-random.js';
import { SAMPLE_CONVERSATIONS, SAMPLE_FAULTS } from './sample-conversations.js';

const DAY_MS = 86_400_000;
const DAYS = 42;
const PER_DAY = 120;
const USERS = 40;

/** The demo's planted regression: from this day on, one model's replies are often cut off. */
export const SAMPLE_REGRESSION = { model: 'sample-small', daysAgo: 9, share: 0.35 };

/** Each version reaches a growing share of the traffic over ROLLOUT_DAYS. None of them changes the replies. */
const RELEASES = [
  { version: '1.2', daysAgo: 16 },
  { version: '1.1', daysAgo: 30 },
];
const FIRST_VERSION = '1.0';
const ROLLOUT_DAYS = 4;

/** The language is that of the user's account. Every sample conversation is in English. */
const LANGUAGES = ['en', 'en', 'en', 'de', 'es'];
const PLANS = ['free', 'free', 'pro'];

/** Generates six weeks of traffic ending at `now`. It is the same on every run. */
export function sampleTraffic(now: number): Interaction[] {
  const random = new SeededRandom('samples');
  const rollout = new SeededRandom('versions');

  return Array.from({ length: DAYS * PER_DAY }, (_, at) => {
    const daysAgo = DAYS - (at + random.fraction()) / PER_DAY;
    const [app, conversations] = random.pick(Object.entries(SAMPLE_CONVERSATIONS));
    const [question, answer] = random.pick(conversations);
    const model = random.pick(['sample-large', SAMPLE_REGRESSION.model]);
    const regressed = model === SAMPLE_REGRESSION.model && daysAgo < SAMPLE_REGRESSION.daysAgo;
    const cutOff = random.fraction() < (regressed ? SAMPLE_REGRESSION.share : 0.01);
    const reply = random.fraction() < 0.03 ? random.pick(SAMPLE_FAULTS) : answer;
    const user = random.between(1, USERS);
    const wait = rollout.fraction() * ROLLOUT_DAYS;
    return {
      event_id: `sample-${at + 1}`,
      occurred_at: new Date(now - daysAgo * DAY_MS).toISOString(),
      occurred_at_defaulted: false,
      app,
      model,
      user_id: `sample-user-${user}`,
      session_id: `sample-session-${at + 1}`,
      task_id: null,
      input_text: question,
      output_text: cutOff ? reply.slice(0, reply.length * (0.5 + 0.3 * random.fraction())) : reply,
      history: [],
      context: { sample: true },
      reflect: random.fraction() > 0.02,
      version: RELEASES.find((release) => daysAgo < release.daysAgo - wait)?.version ?? FIRST_VERSION,
      tags: { language: LANGUAGES[user % LANGUAGES.length] ?? '', plan: PLANS[user % PLANS.length] ?? '' },
    };
  });
}
