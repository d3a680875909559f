import type { Interaction } from '../../contract/interaction.js';
import { DAY_MS } from '../../contract/week.js';
import { SeededRandom } from '../../platform/statistics/seeded-random.js';
import {
  CODING,
  SAMPLE_CONVERSATIONS,
  SAMPLE_FAULTS,
  SUPPORT,
  UNFILLED_TEMPLATE,
} from './sample-conversations.js';

const DAYS = 42;
const PER_DAY = 120;
const USERS = 40;
/** The traffic ends this long ago, which leaves room for that of the tutorial's fix. */
const QUIET_DAYS = 1 / 3;
/** The share of support sessions that go on to ask about an order. */
const FOLLOW_UP_SHARE = 0.08;

/** The planted regression: in one app, the latest version often cuts its replies off for one language. */
const REGRESSION = { app: SUPPORT, version: '1.2', language: 'de', share: 0.7 };

/** The harmless shift of mix: from this day on, a campaign brings many trial users, whose replies always score lower. */
const CAMPAIGN = { daysAgo: 19, before: 0.08, after: 0.4 };
const FAULTY_SHARE = { trial: 0.25, others: 0.02 };

/** Each version reaches a growing share of the traffic over ROLLOUT_DAYS. */
const RELEASES = [
  { version: '1.2', daysAgo: 13 },
  { version: '1.1', daysAgo: 30 },
];
const FIRST_VERSION = '1.0';
const ROLLOUT_DAYS = 10;

/** The language is that of the user's account. Every sample conversation is in English. */
const LANGUAGES = ['en', 'en', 'en', 'de', 'es'];
const PLANS = ['free', 'free', 'pro'];

/** Generates six weeks of traffic before `now`. It is the same on every run. */
export function sampleTraffic(now: number): Interaction[] {
  const random = new SeededRandom('follow-ups');
  return firstTurns(now - QUIET_DAYS * DAY_MS).flatMap((first) =>
    first.app === SUPPORT && random.fraction() < FOLLOW_UP_SHARE ? [first, followUp(first, random)] : first,
  );
}

/** A second turn, with a tool call. Now and then the tool fails, and the reply does not say so. */
function followUp(first: Interaction, random: SeededRandom): Interaction {
  const order = random.between(1000, 9999);
  const failed = random.fraction() < 0.1;
  const result = failed
    ? { error: 'The order service timed out.' }
    : { status: 'shipped', arrives_in_days: 2 };
  return {
    ...first,
    event_id: `${first.event_id}-2`,
    occurred_at: new Date(Date.parse(first.occurred_at) + 60_000).toISOString(),
    history: [
      { role: 'user', content: first.input_text },
      { role: 'assistant', content: first.output_text },
    ],
    input_text: `One more thing. Where is my order ${order}?`,
    output_text: `Your order ${order} has shipped, and it should reach you in two days. The tracking link is in your confirmation email, and on the order's page.`,
    documents: [],
    tool_calls: [
      { name: 'look_up_order', arguments: JSON.stringify({ order }), result: JSON.stringify(result), failed },
    ],
  };
}

/**
 * Makes the coding app recall two of the stored lessons, and withhold each from a tenth of its sessions. The one
 * about placeholders helps, because the replies without it often leave some unfilled. The other does nothing.
 */
export function recalling(
  lessons: readonly { insight_id: string; app: string; summary: string }[],
  traffic: readonly Interaction[],
): Interaction[] {
  const random = new SeededRandom('holdouts');
  const ofApp = lessons
    .filter(({ app }) => app === CODING)
    .toSorted((a, b) => a.summary.localeCompare(b.summary));
  const helpful = ofApp.find(({ summary }) => summary.includes('placeholder'))?.insight_id;
  const recalled = [helpful, ofApp.find(({ insight_id }) => insight_id !== helpful)?.insight_id].filter(
    (id) => id !== undefined,
  );
  return traffic.map((event) => {
    if (event.app !== CODING) return event;
    const withheld = recalled.filter(() => random.fraction() < 0.1);
    const isUnfilled = withheld.some((id) => id === helpful) && random.fraction() < 0.25;
    return {
      ...event,
      output_text: isUnfilled ? UNFILLED_TEMPLATE : event.output_text,
      lessons: { shown: recalled.filter((id) => !withheld.includes(id)), withheld },
    };
  });
}

function firstTurns(now: number): Interaction[] {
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
      documents: app === SUPPORT ? [{ id: 'help-centre', text: `${question}\n${answer}` }] : [],
      tool_calls: [],
      lessons: { shown: [], withheld: [] },
      version,
      tags: { language, plan: onTrial ? 'trial' : (PLANS[user % PLANS.length] ?? '') },
    };
  });
}
