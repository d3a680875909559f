import type { Interaction } from '../contract/interaction.js';
import { SeededRandom } from '../runtime/seeded-random.js';
import { SAMPLE_CONVERSATIONS, SAMPLE_FAULTS } from './sample-conversations.js';

const DAY_MS = 86_400_000;
const DAYS = 42;
const PER_DAY = 120;
const USERS = 40;

/** The planted regression: in one app, the latest version often cuts its replies off for one language. */
const REGRESSION = { app: 'sample-support', version: '1.2', language: 'de', share: 0.7 };

/** The harmless shift of mix: from this day on, a campaign brings many trial users, whose replies always score lower. */
const CAMPAIGN = { daysAgo: 19, before: 0.08, after: 0.4 };
const FAULTY_SHARE = { trial: 0.25, others: 0.02 };

/** Each version reaches a growing share of the traffic over ROLLOUT_DAYS. */
const RELEASES = [
  { version: '1.2', daysAgo: 10 },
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
    const model = random.pick(['sample-large', 'sample-small']);
    const onTrial = random.fraction() < (daysAgo < CAMPAIGN.daysAgo ? CAMPAIGN.after : CAMPAIGN.before);
    const user = random.between(1, USERS) + (onTrial ? USERS : 0);
    const language = LANGUAGES[user % LANGUAGES.length] ?? '';
    const wait = rollout.fraction() * ROLLOUT_DAYS;
    const version = RELEASES.find((release) => daysAgo < release.daysAgo - wait)?.version ?? FIRST_VERSION;
    const regressed =
      app === REGRESSION.app && version === REGRESSION.version && language === REGRESSION.language;
    const cutOff = random.fraction() < (regressed ? REGRESSION.share : 0.01);
    const reply =
      random.fraction() < FAULTY_SHARE[onTrial ? 'trial' : 'others'] ? random.pick(SAMPLE_FAULTS) : answer;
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
      documents: [],
      tool_calls: [],
      lessons: { shown: [], withheld: [] },
      version,
      tags: { language, plan: onTrial ? 'trial' : (PLANS[user % PLANS.length] ?? '') },
    };
  });
}
