import { builtinJudge } from '../../src/judges/built-in/judge.js';
import { judgeEndedSessions } from '../../src/pipeline/sessions/judging.js';
import { queueReplies } from '../../src/pipeline/sessions/queue.js';
import { parseSettings } from '../../src/platform/settings/settings.js';
import { Calendar } from '../../src/contract/week.js';
import { completion } from './judge-answers.js';
import { testContext } from './llm-judge.js';
import { days, START, watched } from './sessions.js';

export const MINUTE = 60_000;
const [BASE] = days(0, 1);

export const REQUESTS = {
  content: ['How do I export my invoices?', 'Thanks. Which formats can I choose?'],
  givesUp: ['How do I cancel my subscription?', 'How do I cancel my subscription?'],
};

/** The results of one session, a minute apart from `minute` on. None has `history`. */
export const repliesOf = (session_id, minute, requests = REQUESTS.content, changes = {}) =>
  requests.map((input_text, at) => ({
    ...BASE,
    history: [],
    output_text: 'Open the settings.',
    ...{ session_id, input_text, event_id: `${session_id}.${minute + at}`, user_id: `user of ${session_id}` },
    occurred_at: new Date(START + (minute + at) * MINUTE).toISOString(),
    ...changes,
  }));

export const isAboutSession = ({ raw }) => raw.includes('You review a whole conversation');

/** A stand-in judge's answer. Nobody who wants to cancel gets what they came for. */
export function answerTo(call) {
  if (!isAboutSession(call)) return completion();
  const failed = call.body.messages.at(-1).content.includes('cancel my subscription');
  return completion({
    reasoning: 'It is plain.',
    ...(failed
      ? { resolution: 1, cause: 'could_not_act', failed_reply: 1, summary: 'They could not cancel.' }
      : { resolution: 5, cause: null, failed_reply: null, summary: 'They got their invoices.' }),
  });
}

/** A store whose `add` stores results, judges the sessions without a reply after `minute`, and gives all verdicts. */
export async function withSessions(judge = builtinJudge) {
  const stored = await watched();
  const { store, record } = stored;
  const [calendar, { signal }, published] = [new Calendar('UTC'), testContext(), []];
  const context = { store, calendar, signal, concurrency: 8, policy: { judge, redact: [] } };
  const verdicts = () => store.rows('SELECT * FROM sessions ORDER BY started_at, session_id');
  return {
    ...stored,
    published,
    verdicts,
    async add(results, minute = 1e9, changes = {}) {
      await queueReplies(
        store,
        calendar,
        await record(results.map((result) => ({ ...result, judge: judge.id }))),
      );
      const publish = async (records) => void published.push(...records);
      await judgeEndedSessions(
        { ...context, publish, ...changes },
        { judges: [''], idleSince: START + minute * MINUTE },
      );
      return verdicts();
    },
    async weekly() {
      await stored.aggregate();
      return store.rows('SELECT * FROM weekly_sessions ORDER BY week_start');
    },
    ask: (question, given = {}) => question.ask({ store, settings: parseSettings({}) }, given),
  };
}
