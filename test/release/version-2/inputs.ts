// What the release was given when it wrote the files in this folder. Changing any of it makes those files wrong.
import { rowsOf } from '../../support/cli.js';
import { completion, judgeSettings, verdict } from '../../support/judge-answers.js';
import { serving } from '../../support/llm-judge.js';
import { jsonLines, scratchFile } from '../../support/scratch.js';
import { PUBLIC_VIEWS, WEEKS } from '../inputs.js';

export const VIEWS = [
  ...PUBLIC_VIEWS,
  ...['weekly_metrics_by_version', 'weekly_metrics_by_app_and_model', 'weekly_metrics_by_tag'],
  ...['feedback', 'weekly_corrected', 'weekly_thumbs'],
];

/** The weeks of version 1, with a version and a tag. In the last week, the German replies of v2 are empty. */
export const TRAFFIC = [
  ...WEEKS.slice(0, 1160),
  ...WEEKS.slice(60, 460).map((event) => ({
    ...event,
    event_id: `later-${event.event_id}`,
    occurred_at: new Date(Date.parse(event.occurred_at) + 7 * 86_400_000).toISOString(),
  })),
].map((event, n) => ({
  ...event,
  version: n >= 1160 && n % 2 === 0 ? 'v2' : 'v1',
  tags: { language: n % 4 === 0 ? 'de' : 'en' },
  ...(n >= 1160 && n % 4 === 0 && { output_text: '' }),
  ...(n % 50 === 7 && { documents: [{ id: 'kb/1', text: 'Invoices are under Settings.' }] }),
}));

export const THUMBS = TRAFFIC.filter((_, n) => n % 25 === 0).map(({ event_id, user_id }, n) => ({
  event_id,
  user_id,
  helpfulness: Number(n % 3 > 0),
  comment: n % 5 === 0 ? 'A comment.' : null,
}));

const texts = { input_text: 'Hi', output_text: 'Hello.' };

/** Times under other names and in other spellings. The release could not read some of them, and kept the events. */
export const TIMED = [
  { timestamp: '2026-03-02 09:30:00' },
  { created_at: 1772443800 },
  { date: '2026-03-09' },
  { date: '2026/03/09' },
  { date: '9 Mar 2026' },
  { date: '2026-03-02', time: '09:31' },
  { occurred_at: '2026-03-09' },
  { date: '2026-03-02', time: '9:32' },
  { timestamp: '2026-03-02 9:30:00' },
  { timestamp: '2026-3-2' },
  { timestamp: '2026-03-02 2:30 PM' },
  { createdAt: { $date: '2026-03-02T09:30:00.000Z' } },
  { createdAt: { _seconds: 1772443860, _nanoseconds: 0 } },
].flatMap((time) => [
  { ...texts, ...time },
  { question: 'Hi there', answer: 'Hello.', ...time },
]);

const WITH_EVIDENCE = {
  ...texts,
  documents: [{ id: 'kb/1', text: 'A greeting.' }],
  tool_calls: [{ name: 'clock', arguments: '{}', result: '9:30' }],
};

/** The default ids of `events`, and what an LLM judge is sent for an event with evidence. */
export async function observeIds(events) {
  const idsIn = async (rows, env) =>
    (await rowsOf(['reflect', scratchFile('events.jsonl', jsonLines(rows))], env)).map(
      ({ event_id }) => event_id,
    );
  const server = await serving(() => completion(verdict({ groundedness: 4 })));
  const file = scratchFile('evidence.jsonl', jsonLines([WITH_EVIDENCE]));
  const [{ judge }] = await rowsOf(['reflect', file], judgeSettings(server));
  return {
    formats: await idsIn(events, {}),
    timed: await idsIn(TIMED, { WEEK_TIMEZONE: 'America/New_York' }),
    withEvidence: { judge, prompt: server.calls[0].body.messages },
  };
}
