import { describe, expect, it } from 'vitest';
import { cli, rowsOf } from '../support/cli.js';
import { events } from '../support/conversations.js';
import { jsonLines, migratedFolder } from '../support/scratch.js';

const exchanges = (count, topic = 'ferry') =>
  Array.from({ length: count }, (_, n) => [
    { role: 'user', content: `Question ${n} about the ${topic}` },
    { role: 'assistant', content: `Answer ${n} about the ${topic}` },
  ]).flat();
const row = (count, fields = { session_id: 's1' }, topic = undefined) => ({
  ...fields,
  messages: [
    { role: 'system', content: 'Be brief.' },
    { role: 'assistant', content: 'Welcome.' },
    ...exchanges(count, topic),
  ],
});
const reflect = (env, rows, ...flags) => rowsOf(['reflect', '-', ...flags], env, { input: jsonLines(rows) });
const stored = async (env) => (await rowsOf(['sql', 'SELECT count() AS n FROM reflections'], env))[0].n;
const answersIn = (results) => results.map(({ output_text }) => Number(output_text.split(' ')[1]));
const upTo = (count) => [...Array(count).keys()];

describe('a whole conversation in a file', () => {
  it('gives every reply, in one session and in order, each with what came before it', async () => {
    const env = { DATA_DIR: migratedFolder() };
    const results = await reflect(env, [
      row(12, { version: 'v2', documents: ['Timetable'] }),
      row(2, {}, 'bus'),
    ]);
    expect(results.slice(10, 12)).toMatchObject([
      { input_text: 'Question 10 about the ferry', version: 'v2', documents: [], history: { length: 22 } },
      { version: 'v2', documents: [{ text: 'Timetable' }] },
    ]);
    expect(new Set(results.map(({ session_id }) => session_id)).size).toBe(2);
    expect(answersIn(await rowsOf(['session', results[0].session_id], env))).toEqual(upTo(12));
    expect(answersIn(await reflect(env, [row(3)], '--last-reply'))).toEqual([2]);
  });

  it.each([
    ['a session', (n) => ({ session_id: 's1', event_id: `turn${n}` }), [1, 2, 3]],
    ['a session, newest first', () => ({ session_id: 's1' }), [3, 2, 1, 3]],
    ['no session', () => ({}), [1, 2, 3]],
    ['no session, newest first', () => ({}), [3, 2, 1]],
  ])('counts each reply once if it comes again after every turn, with %s', async (_, fields, order) => {
    const env = { DATA_DIR: migratedFolder() };
    const file = order.map((n) => row(n, fields(n)));
    expect(answersIn(await reflect(env, file))).toEqual(upTo(3));
    await reflect(env, file);
    expect(await stored(env)).toBe(3);
  });

  it.each([
    ['', {}, () => ({ session_id: 's1' })],
    [
      'under the same event id and a later date',
      {},
      (n) => ({ session_id: 's1', event_id: 'chat', occurred_at: `2026-03-0${n}T10:00:00Z` }),
    ],
    ['without its text', { KEEP_TEXT: 'false' }, () => ({ session_id: 's1' })],
    ['with no id at all', {}, () => ({})],
  ])('adds only the new replies when it comes again, longer %s', async (_, settings, fields) => {
    const env = { DATA_DIR: migratedFolder(), ...settings };
    await reflect(env, [row(3, fields(3))]);
    await reflect(env, [row(1, {}, 'bus'), row(5, fields(5))]);
    expect(await stored(env)).toBe(6);
    await reflect(env, [row(4, fields(4))]);
    expect(await stored(env)).toBe(6);
  });

  it('adds only the replies that were passed over when only the last one is stored', async () => {
    const env = { DATA_DIR: migratedFolder() };
    await reflect(env, [row(3), row(3, {}, 'bus')], '--last-reply');
    await reflect(env, [row(3), row(3, {}, 'bus')]);
    expect(await stored(env)).toBe(6);
  });

  it.each([
    [{ conversation_id: 'c1' }, [2], [3]],
    [{ event_id: 'chat' }, [2], [3]],
    [{ conversation_id: 'c1' }, [3, 2, 1], [3, 2, 1]],
  ])(
    'recognises the replies that were stored without a session, for rows with %j',
    async (fields, first, second) => {
      const env = { DATA_DIR: migratedFolder() };
      // A logged call is stored as an earlier release stored a conversation: its last reply, with no session.
      const asCall = ({ messages, ...rest }) => ({
        ...rest,
        messages: messages.slice(0, -1),
        response: { choices: [{ message: messages.at(-1) }] },
      });
      await reflect(
        env,
        first.map((n) => asCall(row(n, fields))),
      );
      await reflect(
        env,
        second.map((n) => row(n, fields)),
      );
      expect(answersIn(await rowsOf(['sql', 'SELECT output_text FROM reflections ORDER BY 1'], env))).toEqual(
        upTo(3),
      );
    },
  );

  it('keeps two rows of a session that only end alike, and refuses an export whose parents form a circle', async () => {
    const ending = (topic) => ({
      session_id: 's1',
      event_id: topic,
      messages: [...exchanges(1, topic), ...exchanges(1)],
    });
    const circle = { current_node: 'a', mapping: { a: { message: null, parent: 'a' } } };
    const { rows, stderr } = await cli(
      ['reflect', '-', '--json'],
      { DATA_DIR: migratedFolder() },
      { input: jsonLines([ending('bus'), ending('train'), circle]) },
    );
    expect(rows.map(({ event_id }) => event_id)).toEqual([
      expect.any(String),
      'bus',
      expect.any(String),
      'train',
    ]);
    expect(stderr).toContain('form a circle');
  });

  it('keeps two conversations apart that only begin alike, and expands no history or logged call', async () => {
    const branch = (topic) => ({ messages: [...exchanges(1), ...exchanges(1, topic)] });
    const response = { choices: [{ message: { role: 'assistant', content: 'Yes.' } }] };
    const asked = [...exchanges(2), { role: 'user', content: 'Sure?' }];
    const results = await reflect({ DATA_DIR: migratedFolder() }, [
      branch('bus'),
      branch('train'),
      { input_text: 'Sure?', output_text: 'Yes.', history: exchanges(2) },
      { request: { messages: asked }, response },
      { messages: asked, response },
      { call_type: 'completion', end_user: 'u1', messages: asked, response: 'Yes.' },
    ]);
    expect(results).toHaveLength(8);
  });

  it("follows the open branch of a chat export, with each reply's time and model", async () => {
    const time = (n) => 1772443800 + n;
    const chain = [...exchanges(2), { role: 'assistant', content: 'Discarded.' }];
    const parentOf = (n) => (n === 0 ? null : `m${n === 4 ? 2 : n - 1}`);
    const tree = (node) => Object.fromEntries(chain.map((message, n) => [`m${n}`, node(message, n)]));
    const results = await reflect({ DATA_DIR: migratedFolder() }, [
      {
        id: 'c1',
        chat: {
          history: {
            currentId: 'm3',
            messages: tree((message, n) => ({
              ...message,
              parentId: parentOf(n),
              model: `v${n}`,
              timestamp: time(n),
            })),
          },
        },
      },
      {
        conversation_id: 'c2',
        current_node: 'm3',
        mapping: tree(({ role, content }, n) => ({
          parent: parentOf(n),
          message: {
            author: { role },
            content: { parts: [content] },
            create_time: time(n),
            metadata: { model_slug: `v${n}` },
          },
        })),
      },
    ]);
    expect(
      results.map(
        ({ session_id, model, occurred_at }) => `${session_id} ${model} ${occurred_at.slice(14, 19)}`,
      ),
    ).toEqual(['c1 v1 30:01', 'c1 v3 30:03', 'c2 v1 30:01', 'c2 v3 30:03']);
  });
});

it.each([[undefined], ['2026-03-04T12:00:00Z']])(
  'turns whose time is %s keep the order of their rows',
  async (occurred_at) => {
    const env = { DATA_DIR: migratedFolder() };
    const turns = events(12, (n) => ({ event_id: `t${n}`, session_id: 's1', occurred_at }), 1);
    await reflect(env, turns);
    expect((await rowsOf(['session', 's1'], env)).map(({ event_id }) => event_id)).toEqual(
      turns.map(({ event_id }) => event_id),
    );
  },
);

it('reflect lists only the worst replies of a long file before its summary', async () => {
  const input = jsonLines(events(300, (n) => (n === 250 ? { output_text: '' } : {})));
  const { stdout } = await cli(['reflect', '-'], { DATA_DIR: migratedFolder() }, { input });
  expect(stdout).toMatch(
    /^The 10 worst of 300 replies.*\nevent .*\ne250 .*empty_reply\n(e\d+ .*\n){9}\n +week /,
  );
});
