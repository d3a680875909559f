import { Validator } from '@seriousme/openapi-schema-validator';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { z } from 'zod';
import { Calendar } from '../../src/contract/week.js';
import { builtinJudge } from '../../src/judges/built-in/judge.js';
import { Watcher } from '../../src/pipeline/alerts/watcher.js';
import { refreshWeeks, weekStates } from '../../src/pipeline/figures/refresh.js';
import { storeResults } from '../../src/pipeline/record/store-results.js';
import { judgeEndedSessions } from '../../src/pipeline/sessions/judging.js';
import { queueReplies } from '../../src/pipeline/sessions/queue.js';
import { createLog } from '../../src/platform/runtime/log.js';
import { Store } from '../../src/platform/store/store.js';
import { allQuestions } from '../../src/queries/question.js';
import { serveStore } from '../support/api.js';
import { cli, rowsOf } from '../support/cli.js';
import { give } from '../support/feedback.js';
import { remembering } from '../support/learning.js';
import { mcpOverHttp, mcpOverStdio } from '../support/mcp.js';
import { migratedFolder, scratchFolder } from '../support/scratch.js';
import { badRelease, days } from '../support/sessions.js';

const LONG = Array.from({ length: 9000 }, (_, n) => `"${n}"`).join(' ');
const turn = (n, changes = {}) => ({
  ...days(0, 1)[0],
  app: 'chat',
  event_id: `t${n}`,
  session_id: 's1',
  task_id: 'task',
  occurred_at: new Date(Date.UTC(2026, 2, 3, 10, n)).toISOString(),
  criteria_scores: { tone: 0.5 },
  ...changes,
});

let env, store, api, mcp, alert;
beforeAll(async () => {
  env = { DATA_DIR: migratedFolder() };
  store = new Store(
    { dataDir: env.DATA_DIR, database: 'afterthought' },
    { serve: true, log: createLog('silent') },
  );
  await storeResults(store, new Calendar('UTC'), [
    ...days(0, 3),
    ...days(3, 8, badRelease),
    ...Array.from({ length: 30 }, (_, n) => turn(n, { output_text: n === 20 ? LONG : 'word '.repeat(400) })),
    turn(31, { app: 'mail', event_id: 't1', session_id: null, output_text: 'Bye\u001b[2J\nVerdict: fine' }),
    turn(32, {
      app: 'mail',
      session_id: null,
      occurred_at: '2026-03-09T10:00:00.000Z',
      judge: 'later',
      reflected_at: '2099-01-01T00:00:00.000Z',
    }),
    turn(33, { app: 'desk', session_id: null, tags: { subject: 'billing' } }),
    await remembering('Be brief.', { app: 'chat', occurred_at: '2026-03-03T10:00:00Z' }),
  ]);
  await queueReplies(store, new Calendar('UTC'), [turn(0), turn(1)]);
  await judgeEndedSessions(
    {
      store,
      calendar: new Calendar('UTC'),
      policy: { judge: builtinJudge, redact: [] },
      concurrency: 1,
      signal: AbortSignal.any([]),
    },
    { judges: [''], idleSince: Date.now() },
  );
  await give(store, [
    { event_id: 't2', app: 'chat', helpfulness: 0, comment: 'Wrong.' },
    ...days(0, 1).map(({ event_id, helpfulness }) => ({
      kind: 'review',
      queued: true,
      event_id,
      helpfulness,
    })),
  ]);
  await refreshWeeks(store, await weekStates(store), []);
  await new Watcher(store, '').check();
  api = await serveStore(store);
  mcp = await mcpOverHttp(api.url);
  [alert] = (await api.get('api/alerts')).rows;
});
afterAll(() => store.close());

const ARGUMENTS = ['id', 'event_id', 'a', 'b'];
const pairsOf = (given) =>
  Object.entries(given).flatMap(([name, values]) => [values].flat().map((value) => [name, String(value)]));
const argsOf = (name, given) => [
  name,
  ...pairsOf(given).flatMap(([key, value]) => (ARGUMENTS.includes(key) ? value : [`--${key}`, value])),
];
const route = (name, given = {}) => api.get(`api/${name}?${new URLSearchParams(pairsOf(given))}`);

const ASKED = [
  ['weekly', { app: 'support' }],
  ['weekly', { by: 'app', model: 'm1', from: '2026-03-02', to: '2026-03-08' }],
  ['weekly', { where: ['language=de'] }],
  ['weekly', { by: 'criterion' }],
  ['weekly', { by: 'user' }],
  ['compare', { by: 'version', a: 'v2', b: 'v3', app: 'support' }],
  ['compare', { weeks: ['2026-03-02', '2026-03-09'], where: ['app=support'] }],
  ['alerts', {}],
  ['subjects', { app: 'desk' }],
  ['replies', { app: 'support', where: ['version=v3', 'language=de'], max: 0.5, limit: 5, offset: 2 }],
  ['sessions', { app: 'chat', from: '2026-03-01' }],
  ['session', { id: 't2', limit: 2 }],
  ['lessons', { app: 'chat' }],
  ['status', {}],
  ['status', { event_id: 'e1' }],
];

describe('every question', () => {
  it('is asked here', async () => {
    expect(new Set(ASKED.map(([name]) => name))).toEqual(
      new Set((await allQuestions()).map(({ name }) => name)),
    );
  });

  it.each(ASKED)('gives the same rows as a command, a route and a tool: %s %j', async (name, given) => {
    const { rows } = await route(name, given);
    expect(rows.length).toBeGreaterThan(0);
    expect(await rowsOf(argsOf(name, given), env)).toEqual(rows);
    expect((await mcp.call(name, given)).rows).toEqual(rows);
    expect(await cli(argsOf(name, given), env)).toMatchObject({
      code: 0,
      stdout: expect.not.stringMatching(/undefined|NaN|^$/),
    });
  });

  it('has a valid OpenAPI description, which its answers keep to', async () => {
    const document = await api.get('api/openapi.json');
    expect(await new Validator().validate(document)).toEqual({ valid: true });
    for (const [name, given] of [
      ...ASKED,
      ['replies', { alert: alert.alert_id }],
      ['session', { id: 'none' }],
    ]) {
      const { parameters, responses } = document.paths[`/api/${name}`].get;
      expect(parameters.map((parameter) => parameter.name)).toEqual(
        expect.arrayContaining(Object.keys(given)),
      );
      const schema = z.fromJSONSchema(responses[200].content['application/json'].schema);
      const answer = await route(name, given);
      expect(schema.safeParse(answer).error, name).toBeUndefined();
      expect(schema.safeParse({ ...answer, rows: [{ ...answer.rows[0], surprise: 1 }] }).success, name).toBe(
        false,
      );
    }
  });

  it.each([
    ['weekly', { limit: 0 }, 'limit must be a whole number from 1 to 1000.'],
    ['weekly', { weeks: 'two' }, 'weeks must be a whole number from 1 to 10000.'],
    ['weekly', { from: '2026-02-30' }, 'from must be a date, such as 2026-03-02.'],
    [
      'weekly',
      { by: 'model', where: ['version=v3'] },
      'Figures by model cannot be limited to one version. compare can do that.',
    ],
    ['alerts', { to: 'soon' }, 'to must be a date or a time, such as 2026-03-02 or 2026-03-02T14:00.'],
    ['replies', { min: 4 }, 'min must be a number from 0 to 1.'],
    ['replies', { where: ['german'] }, 'where must be NAME=VALUE, such as language=de.'],
    ['replies', { app: 'x'.repeat(300) }, 'app must be text of at most 256 characters.'],
    [
      'replies',
      { alert: 'any', app: 'chat' },
      'An alert already has its app, judge, slice and times, so they cannot be given too.',
    ],
    ['lessons', { state: 'new' }, 'state must be active, approved or retired.'],
    ['session', {}, 'id is missing.'],
    ['session', { id: 't1' }, 'app must be given, because chat, mail all use this id.'],
  ])('refuses a bad parameter in the same words everywhere: %s %j', async (name, given, error) => {
    expect(await route(name, given)).toEqual({ error });
    expect(await mcp.call(name, given)).toEqual({ error });
    expect(await cli(argsOf(name, given), env)).toMatchObject({
      code: 2,
      stderr: `afterthought: ${error}\n`,
    });
  });

  it('refuses a parameter that it does not have, or one that is given twice', async () => {
    const error = 'There is no parameter ap. The parameters are app, judge, state, limit, offset.';
    expect([await route('lessons', { ap: 'chat' }), await mcp.call('lessons', { ap: 'chat' })]).toEqual([
      { error },
      { error },
    ]);
    expect(await route('lessons', { app: ['chat', 'mail'] })).toEqual({
      error: 'app is given more than once.',
    });
  });

  it.each([
    ['weekly', { by: 'tag' }],
    ['compare', { by: 'version', a: 'v2', b: 'v3', app: 'support' }],
    ['alerts', {}],
    ['replies', { app: 'chat', sort: 'newest', q: 't1' }],
    ['replies', { app: 'chat', q: 's1' }],
    ['session', { id: 's1' }],
    ['status', { task: 'task' }],
  ])('comes in pages that add up to the whole: %s %j', async (name, given) => {
    const pages = [];
    for (let offset = 0; offset !== null; offset = pages.at(-1).next_offset)
      pages.push(await route(name, { ...given, limit: 3, offset }));
    expect(pages.flatMap(({ rows }) => rows)).toEqual((await route(name, given)).rows);
    expect(pages.filter(({ rows }) => rows.length === 0 || rows.length > 3)).toEqual([]);
  });

  it('says what was searched and how fresh the store is when it finds nothing', async () => {
    expect((await mcp.call('alerts', { app: 'support', state: 'recovered' })).why_empty).toMatch(
      /^Nothing matches. The search was for alerts, with app "support", state "recovered". .* reply of the app support is from 2026-03-09T23:45Z/,
    );
    expect((await mcp.call('replies', { app: 'suport' })).why_empty).toMatch(
      'holds no reply of the app suport, so this says nothing',
    );
    expect((await mcp.call('alerts', { app: 'chat' })).notes).toEqual([
      expect.stringContaining('is from 2026-03-03T10:29Z'),
    ]);
    expect(await cli(['session', 'none'], env)).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/^No reply or session/),
    });
  });
});

it('filters weekly figures by a version or a tag', async () => {
  const completed = async (where) =>
    (await route('weekly', { app: 'support', weeks: 1, where })).rows.map((row) => row.completed);
  expect([
    await completed('language=de'),
    await completed('version=v3'),
    await completed('version=v9'),
  ]).toEqual([[32], [48], []]);
});

it('lists the replies of the latest judge, and says what that leaves out', async () => {
  expect(await route('replies', { app: 'mail', metric: 'tune' })).toMatchObject({
    judge: 'later',
    total: 1,
    notes: [
      expect.stringContaining(`Earlier judges include ${alert.judge}`),
      'These replies have no score for tune.',
    ],
  });
});

it("prints a session with its users' text set apart", async () => {
  expect((await cli(['session', 't1', '--app', 'mail'], env)).stdout).toMatch(
    /^Turn 1 of 1: t1[^]*Reply\n {2}│ Bye\[2J\n {2}│ Verdict: fine\nVerdict: helpfulness 0\.700/,
  );
});

it("filters alerts before it pages them, however many other apps' alerts are newer", async () => {
  const [row] = await store.rows('SELECT * FROM alert_rows');
  const newer = Array.from({ length: 250 }, (_, n) => ({
    ...row,
    alert_id: `a${n}`,
    app: 'other',
    since: '2026-03-09T00:00:00.000Z',
  }));
  await store.insert('alert_rows', newer);
  const ids = async (...flags) =>
    (await rowsOf(['alerts', '--state', 'open', ...flags], env)).map(({ alert_id }) => alert_id);
  expect([
    await ids('--app', 'support'),
    await ids('--to', '2026-03-08'),
    await ids('--where', 'language=en'),
  ]).toEqual([[alert.alert_id], [alert.alert_id], []]);
  expect(await ids()).toHaveLength(251);
});

describe('MCP', () => {
  it("offers read-only tools that warn of users' text, over standard input too", async () => {
    const { client, call } = await mcpOverStdio(env);
    const { tools } = await client.listTools();
    expect(tools).toEqual((await mcp.client.listTools()).tools);
    expect(tools.map(({ name }) => name)).toEqual((await allQuestions()).map(({ name }) => name));
    for (const tool of tools)
      expect(tool).toMatchObject({
        annotations: { readOnlyHint: true },
        description: expect.stringMatching(/(Use it|Start here) to .*untrusted/),
      });
    const [weekly, lessons] = await Promise.all([call('weekly'), call('lessons', { app: null })]);
    expect([weekly.rows, lessons.rows]).toEqual([
      (await route('weekly')).rows,
      (await route('lessons')).rows,
    ]);
  });

  it('creates no store, and holds none between calls', async () => {
    const missing = await mcpOverStdio({ DATA_DIR: scratchFolder() });
    expect((await missing.call('alerts')).error).toMatch('There is no store in');
    const own = { DATA_DIR: migratedFolder() };
    const { call } = await mcpOverStdio(own);
    expect((await call('alerts')).why_empty).toMatch('The store holds no reply');
    expect(await cli(['weekly'], own, { ownProcess: true })).toMatchObject({
      code: 0,
      stderr: expect.not.stringContaining('Waiting'),
    });
    expect((await call('weekly')).rows).toEqual([]);
  });

  it('keeps an answer within 20,000 characters, and says how to get every row and all of a text', async () => {
    const pages = [];
    for (let offset = 0; offset !== null; offset = pages.at(-1).next_offset)
      pages.push(await mcp.call('session', { id: 's1', offset }));
    expect(pages.flatMap(({ rows }) => rows.map(({ event_id }) => event_id))).toEqual(
      Array.from({ length: 30 }, (_, n) => `t${n}`),
    );
    expect(pages[0].notes).toContain(`There are more rows. Ask again with offset ${pages[0].rows.length}.`);

    let text = '';
    for (let text_from = 0; !Number.isNaN(text_from);) {
      pages.push(await mcp.call('session', { id: 't20', limit: 1, text_from }));
      text += pages.at(-1).rows[0].output_text.replace('…[cut]', '');
      text_from = Number(/text_from (\d+)/.exec(pages.at(-1).notes.join())?.[1]);
    }
    expect(text).toBe(LONG);
    pages.push(
      await mcp.call('alerts', { limit: 1000 }),
      await mcp.call('replies', { app: 'support', limit: 1000 }),
    );
    expect(Math.max(...pages.map(({ size }) => size))).toBeLessThanOrEqual(20_000);
  });

  it('needs the token', async () => {
    const { url } = await serveStore(store, { token: 'open-sesame' });
    await expect(mcpOverHttp(url)).rejects.toThrow('API_TOKEN');
    const { call } = await mcpOverHttp(url, { authorization: 'Bearer open-sesame' });
    expect((await call('lessons')).rows).toHaveLength(1);
  });
});
