import type { Interaction } from '../../contract/interaction.js';
import { DAY_MS } from '../../contract/week.js';
import { SeededRandom } from '../../platform/statistics/seeded-random.js';
import {
  CODING,
  CODING_CONVERSATIONS,
  SAMPLE_FAULTS,
  STALE,
  SUPPORT,
  TOPICS,
  UNFILLED_TEMPLATE,
} from './sample-conversations.js';

const DAYS = 28;
const PER_DAY = 130;
const USERS = 80;
/** The traffic ends this long ago. */
const QUIET_DAYS = 1 / 3;
/** The share of sessions about shipping that go on to ask about an order. */
const FOLLOW_UP_SHARE = 0.3;

/** The regression: from this day on, the search mostly finds a stale article on refunds. Many users then ask again. */
const REGRESSION = { daysAgo: 5, share: 0.9, askAgain: 0.5 };

/** The harmless shift of mix: from this day on, many more people ask about webhooks, which are always answered worse. */
const LAUNCH = { daysAgo: 12, before: 0.08, after: 0.3 };
const FAULTY_SHARE = { webhooks: 0.3, others: 0.02 };
const USUAL_TOPICS = ['refunds', 'refunds', 'passwords', 'shipping', 'invoices', 'photos'] as const;

/** The second version reaches a growing share of the traffic. It changes nothing. */
const RELEASE = { daysAgo: 20, rolloutDays: 10 };

/** The language is that of the user's account. Every sample conversation is in English. */
const LANGUAGES = ['en', 'en', 'en', 'de', 'es'];

/** Generates four weeks of traffic before `now`. It is the same on every run. */
export function sampleTraffic(now: number): Interaction[] {
  const random = new SeededRandom('follow-ups');
  const traffic = firstTurns(now - QUIET_DAYS * DAY_MS).flatMap((first) => {
    const [id, chance] = [first.documents[0]?.id, random.fraction()];
    if (id === STALE.document.id && chance < REGRESSION.askAgain) return [first, nextTurn(first)];
    return id === 'kb/shipping' && chance < FOLLOW_UP_SHARE ? [first, followUp(first, random)] : first;
  });
  // This event has no session. It comes late enough to end the others.
  const last = traffic.findLast(({ app }) => app === CODING) as Interaction;
  return [
    ...traffic,
    {
      ...last,
      event_id: 'sample-last',
      occurred_at: new Date(now - (QUIET_DAYS / 2) * DAY_MS).toISOString(),
    },
  ];
}

function nextTurn(first: Interaction): Interaction {
  return {
    ...first,
    event_id: `${first.event_id}-2`,
    occurred_at: new Date(Date.parse(first.occurred_at) + 60_000).toISOString(),
  };
}

/** A second turn, with a tool call. Now and then the tool fails, and the reply does not say so. */
function followUp(first: Interaction, random: SeededRandom): Interaction {
  const order = random.between(1000, 9999);
  const failed = random.fraction() < 0.1;
  const result = failed
    ? { error: 'The order service timed out.' }
    : { status: 'shipped', arrives_in_days: 2 };
  return {
    ...nextTurn(first),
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
  return Array.from({ length: DAYS * PER_DAY }, (_, at) => {
    const daysAgo = DAYS - (at + random.fraction()) / PER_DAY;
    const user = random.between(1, USERS);
    const isSupport = at % 2 === 0;
    return {
      event_id: `sample-${at + 1}`,
      occurred_at: new Date(now - daysAgo * DAY_MS).toISOString(),
      occurred_at_defaulted: false,
      app: isSupport ? SUPPORT : CODING,
      model: random.pick(['sample-large', 'sample-small']),
      user_id: `sample-user-${user}`,
      session_id: isSupport ? `sample-session-${at + 1}` : null,
      task_id: null,
      history: [],
      context: { sample: true },
      reflect: random.fraction() > 0.02,
      tool_calls: [],
      lessons: { shown: [], withheld: [] },
      version: daysAgo < RELEASE.daysAgo - random.fraction() * RELEASE.rolloutDays ? '1.1' : '1.0',
      tags: { language: LANGUAGES[user % LANGUAGES.length] ?? '' },
      ...(isSupport ? aboutSupport(random, daysAgo) : aboutCode(random)),
    };
  });
}

type Exchange = Pick<Interaction, 'input_text' | 'output_text' | 'documents'>;

function aboutSupport(random: SeededRandom, daysAgo: number): Exchange {
  const isHard = random.fraction() < (daysAgo < LAUNCH.daysAgo ? LAUNCH.after : LAUNCH.before);
  const name = isHard ? 'webhooks' : random.pick(USUAL_TOPICS);
  const { wordings, things, answer } = TOPICS[name];
  const thing = random.pick(things);
  const [input_text, text] = [random.pick(wordings).replace('%', thing), answer.replace('%', thing)];
  if (name === 'refunds' && daysAgo < REGRESSION.daysAgo && random.fraction() < REGRESSION.share)
    return { input_text, output_text: STALE.reply, documents: [STALE.document] };
  const output_text =
    random.fraction() < FAULTY_SHARE[isHard ? 'webhooks' : 'others'] ? random.pick(SAMPLE_FAULTS) : text;
  return { input_text, output_text, documents: [{ id: `kb/${name}`, text }] };
}

function aboutCode(random: SeededRandom): Exchange {
  const [input_text, answer] = random.pick(CODING_CONVERSATIONS);
  return {
    input_text,
    output_text: random.fraction() < 2 * FAULTY_SHARE.others ? random.pick(SAMPLE_FAULTS) : answer,
    documents: [],
  };
}
