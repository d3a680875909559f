import { subscribe } from 'node:diagnostics_channel';
import { cpSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { judgingOf, storeOf } from '../../src/app.js';
import { Calendar } from '../../src/contract/week.js';
import { storeResults } from '../../src/pipeline/record/store-results.js';
import { LocalModel } from '../../src/platform/embedding/local-model.js';
import { Child } from '../../src/platform/runtime/child.js';
import { cacheFolder } from '../../src/platform/runtime/package.js';
import { DEFAULT_MODEL } from '../../src/platform/settings/definitions.js';
import { parseSettings } from '../../src/platform/settings/settings.js';
import { cli, rowsOf } from '../support/cli.js';
import { judgeSettings } from '../support/judge-answers.js';
import { remembering } from '../support/learning.js';
import { serving, testContext } from '../support/llm-judge.js';
import { jsonLines, migratedFolder, scratchFile, scratchFolder } from '../support/scratch.js';
import { asking } from '../support/subjects.js';

const CACHED = cacheFolder(`models/${DEFAULT_MODEL}`);
const FILE = scratchFile(
  'requests.jsonl',
  jsonLines(
    asking(0, 4).map(({ event_id, occurred_at, user_id, input_text }) => ({
      event_id,
      occurred_at,
      user_id,
      input_text,
      output_text: 'Please call us.',
    })),
  ),
);

it('a failed download, or one with the wrong hash, gives a notice and stops nothing, and a later import catches up', async () => {
  const hub = await serving(() => ({ status: 503 }));
  const env = { DATA_DIR: migratedFolder(), XDG_CACHE_HOME: scratchFolder(), HF_ENDPOINT: hub.url };
  const failed = await cli(['reflect', FILE], env);
  expect(failed).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(
      /tokenizer.json could not be downloaded from .*HTTP 503.*lessons match by words/,
    ),
  });
  expect(await rowsOf(['weekly'], env)).toMatchObject([{ completed: 384 }]);
  expect((await cli(['subjects'], env)).stderr).toContain('Some sessions may have no subject yet.');

  const real = (path) => readFileSync(join(CACHED, path.split('/resolve/main/')[1]));
  hub.answer = ({ path }) => ({
    body: path.endsWith('.onnx') ? 'Sign in to the guest network.' : real(path),
  });
  expect(await cli(['distill'], env)).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('has the wrong hash'),
  });
  expect(existsSync(join(env.XDG_CACHE_HOME, 'afterthought/models', DEFAULT_MODEL, 'onnx'))).toBe(false);

  hub.answer = ({ path }) => ({ body: real(path) });
  expect(await cli(['reflect', FILE], env)).toMatchObject({
    code: 0,
    stderr: expect.not.stringContaining('not available'),
  });
  const listed = await cli(['subjects'], env);
  expect(listed).toMatchObject({ stdout: expect.stringContaining('password'), stderr: '' });

  const [{ subject }] = await rowsOf(['subjects'], env);
  expect((await cli(['subjects', 'rename', subject, '=SUM(1)'], env)).stdout).toContain(
    'is now called =SUM(1)',
  );
  expect((await cli(['subjects', '--csv'], env)).stdout).toContain("'=SUM(1)");
});

it('takes the model from a folder, and says what a wrong folder lacks', async () => {
  const [folder, context] = [scratchFolder(), testContext()];
  const source = { name: folder, hub: 'http://unused.invalid' };
  expect(await new LocalModel(source, context).load('live')).toBe(false);
  expect(context.health.notices()[0].message).toContain(join(folder, 'tokenizer.json'));
  cpSync(CACHED, folder, { recursive: true });
  const model = new LocalModel(source, context);
  expect(await model.load('live')).toBe(true);
  expect(context.health.notices()).toEqual([]);
  const [[alone], [, beside]] = [
    await model.embed(['A refund'], 'live'),
    await model.embed(['Something much longer than that', 'A refund'], 'live'),
  ];
  expect([alone.length, beside]).toEqual([384, alone]);
});

it.each([{ SUBJECTS: 'off' }, { KEEP_TEXT: 'false' }, { LOCAL_EMBEDDING_MODEL: 'off' }])(
  'finds no subjects under %j, and says so',
  async (setting) => {
    const env = { DATA_DIR: migratedFolder(), ...setting };
    await cli(['reflect', FILE], env);
    expect(await cli(['subjects'], env)).toMatchObject({
      stdout: '',
      stderr: expect.stringContaining(Object.entries(setting)[0].join('=')),
    });
  },
);

it('uses the model on a server in its place, and discovers the subjects again under it', async () => {
  const env = { DATA_DIR: migratedFolder() };
  await cli(['reflect', FILE], env);
  const server = await serving(({ body }) => ({
    body: {
      data: body.input.map((text, index) => ({
        index,
        embedding: /password|log|lock/.test(text) ? [1, 0] : [0, 1],
      })),
    },
  }));
  await cli(['reflect', FILE], { ...env, EMBEDDING_MODEL: 'two-kinds', EMBEDDING_URL: server.url });
  expect(
    await rowsOf(['sql', 'SELECT DISTINCT model, cell FROM session_subjects FINAL ORDER BY cell'], env),
  ).toEqual([0, 1].map((cell) => ({ model: 'model:two-kinds', cell })));
});

it("a backlog of subjects spends only a tenth of the judge's daily tokens", async () => {
  const server = await serving(({ body }) => ({
    body: {
      data: body.input.map((_, index) => ({ index, embedding: [1, 0] })),
      usage: { prompt_tokens: 100 },
    },
  }));
  const context = testContext();
  const settings = parseSettings({
    ...judgeSettings(server),
    DATA_DIR: scratchFolder(),
    JUDGE_DAILY_TOKENS: '1000',
    EMBEDDING_MODEL: 'small',
  });
  const embedder = await (await judgingOf(settings, 'fail', context)).embedder();
  await embedder.embed(['a request'], context.signal, 'background');
  await expect(embedder.embed(['another'], context.signal, 'background')).rejects.toThrow(
    'the part of it that embeddings may use',
  );
  expect(await embedder.embed(['a recall'], context.signal, 'live')).toEqual([[1, 0]]);
});

it('a child process that has died fails its calls, and is started again', async () => {
  const child = new Child('background', testContext().signal);
  const call = () => child.import('pipeline/subjects/requests').gistOf('Order 66');
  const spawned = new Promise((resolve) => subscribe('child_process', resolve));
  const doomed = call();
  (await spawned).process.kill('SIGKILL');
  await expect(doomed).rejects.toThrow('A child process ended');
  expect(await call()).toBe('Order 1');
});

it('recalls lessons by their meaning with no setting, and those in other languages by their words', async () => {
  const env = { DATA_DIR: migratedFolder() };
  const lessons = [
    'State how long a refund takes.',
    'Всегда указывайте срок возврата денег.',
    'Никогда не советуйте лекарства без врача.',
  ];
  const store = storeOf(parseSettings(env), { serve: true, log: testContext().log });
  const results = await Promise.all(
    lessons.map((lesson) => remembering(lesson, { reflected_at: new Date().toISOString() })),
  );
  await storeResults(store, new Calendar('UTC'), results).finally(() => store.close());
  const recalled = async (query, more = {}) =>
    (await rowsOf(['recall', query, '--user', 'u1'], { ...env, ...more })).map(({ summary }) => summary);
  expect(await rowsOf(['distill'], env)).toMatchObject([{ merged: 0, insights: 3 }]);
  expect(await recalled('When will I get my money back?')).toEqual([lessons[0]]);
  expect(await recalled('When will I get my money back?', { LOCAL_EMBEDDING_MODEL: 'off' })).toEqual([]);
  expect(await recalled('Какой срок возврата денег?')).toEqual([lessons[1]]);
});
