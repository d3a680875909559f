import { expect, it } from 'vitest';
import { cli, rowsOf } from '../support/cli.js';
import { judgeSettings } from '../support/judge-answers.js';
import { serving } from '../support/llm-judge.js';
import { jsonLines, migratedFolder, scratchFile } from '../support/scratch.js';
import { answerTo, isAboutSession, repliesOf, REQUESTS } from '../support/whole-sessions.js';

const eventsOf = (id, requests, changes = {}) =>
  repliesOf(id, 0, requests).map(({ event_id, session_id, occurred_at, input_text }) => ({
    ...{ event_id, session_id, occurred_at, input_text, output_text: 'Open the settings.', ...changes },
  }));
const fileOf = (...rows) => scratchFile('sessions.jsonl', jsonLines(rows.flat()));
const FILE = fileOf(eventsOf('good', REQUESTS.content), eventsOf('bad', REQUESTS.givesUp));
const verdictsIn = (env) =>
  rowsOf(['sql', 'SELECT session_id, resolution, cost_usd FROM sessions ORDER BY session_id'], env);

async function withLlm() {
  const server = await serving(answerTo);
  const env = {
    ...judgeSettings(server),
    DATA_DIR: migratedFolder(),
    JUDGE_INPUT_PRICE: '1',
    JUDGE_OUTPUT_PRICE: '1',
  };
  return { env, calls: () => server.calls.filter(isAboutSession) };
}

it('reflect judges the sessions when the file ends, and not again', async () => {
  const { env, calls } = await withLlm();
  expect((await cli(['reflect', FILE], env)).stdout).toMatch(/resolution +struggle[^]*0\.500.* 50\.0%/);
  await cli(['reflect', FILE], env);
  expect(await verdictsIn(env)).toEqual([
    { session_id: 'bad', resolution: 0, cost_usd: 0.001 },
    { session_id: 'good', resolution: 1, cost_usd: 0.001 },
  ]);
  expect(calls()).toHaveLength(2);
  expect((await cli(['session', 'bad'], env)).stdout).toMatch(/^The whole session\..*could_not_act/);

  expect((await cli(['review', '--sessions'], env, { input: '23q' })).stdout).toContain(
    'Did the user get what they came for?',
  );
  expect(await rowsOf(['sql', 'SELECT resolution FROM session_reviews ORDER BY 1'], env)).toEqual([
    { resolution: 0.25 },
    { resolution: 0.5 },
  ]);
});

it.each([
  [{ SESSION_IDLE_MINUTES: 'off' }],
  [{ KEEP_TEXT: 'false' }],
  [{ SAMPLE_RATE: '0' }],
  [{ EXCLUDE_APPS: 'default' }],
])('no session is judged under %j', async (settings) => {
  const { env, calls } = await withLlm();
  expect((await cli(['reflect', FILE], { ...env, ...settings })).code).toBe(0);
  expect([await verdictsIn(env), calls()]).toEqual([[], []]);
});

it('the judge sees no secret, and no reply that says reflect: false', async () => {
  const { env, calls } = await withLlm();
  const key = `sk-ant-api03-${'a1B2'.repeat(20)}`;
  const [first, second] = eventsOf('s', [`My key is ${key}`, 'Something private']);
  await cli(['reflect', fileOf([first, { ...second, reflect: false }])], env);
  expect(
    calls().map(({ raw }) => [raw.includes('My key'), raw.includes(key), raw.includes('private')]),
  ).toEqual([[true, false, false]]);
});

it("the sessions wait once the day's tokens are spent, and rescore --sessions judges them", async () => {
  const { env, calls } = await withLlm();
  const spent = await cli(['reflect', FILE], { ...env, JUDGE_DAILY_TOKENS: '4000' });
  expect(spent).toMatchObject({ code: 1, stderr: expect.stringMatching(/no verdict yet.*daily budget/) });
  expect(await rowsOf(['rescore', '--sessions', '--dry-run'], env)).toMatchObject([
    { to_judge: 2, cost_usd: expect.any(Number) },
  ]);
  expect(calls()).toEqual([]);
  expect(await rowsOf(['rescore', '--sessions', '--yes'], env)).toMatchObject([{ completed: 2 }]);
  expect(await rowsOf(['rescore', '--sessions'], env)).toMatchObject([{ to_judge: 0 }]);
  expect(await verdictsIn(env)).toHaveLength(2);
});

it('rescore --sessions under a new judge shows its verdicts, although that judge has scored no reply', async () => {
  const { env } = await withLlm();
  await cli(['reflect', FILE], { DATA_DIR: env.DATA_DIR });
  expect((await cli(['rescore', '--sessions', '--yes'], env)).stderr).toContain(
    'run `rescore` for the same days too',
  );
  expect(await rowsOf(['sessions'], env)).toMatchObject([{ resolution: 0 }, { resolution: 1 }]);
  expect((await cli(['session', 'bad'], env)).stdout).toContain('could_not_act');
});

it('try --sessions shows the prompt and the verdict, for a file and for the store', async () => {
  const { env } = await withLlm();
  const { stdout } = await cli(['try', FILE, '--sessions', '--show-prompt'], env);
  expect(stdout).toMatch(
    /You review a whole conversation[^]*request-2[^]*They could not cancel[^]*Nothing was stored/,
  );
  await cli(['reflect', FILE], { DATA_DIR: env.DATA_DIR });
  expect((await rowsOf(['try', '--sessions'], env)).map(({ resolution }) => resolution).sort()).toEqual([
    0, 1,
  ]);
});

it.each(['satisfaction', 'resolution'])(
  'calibrate takes conversations that are rated as a whole by %s',
  async (name) => {
    const { env } = await withLlm();
    const rows = Array.from({ length: 12 }, (_, n) => ({
      messages: (n % 2 ? REQUESTS.givesUp : REQUESTS.content).flatMap((content) => [
        { role: 'user', content },
        { role: 'assistant', content: `Reply ${n}.` },
      ]),
      human: { [name]: n % 2 ? 1 : 4 },
    }));
    expect(await rowsOf(['calibrate', fileOf(rows)], env)).toMatchObject([
      { score: 'resolution', rows: 12, judge: { spearman: expect.closeTo(1) } },
    ]);
    expect((await cli(['calibrate', fileOf(rows)])).stderr).toContain(
      'The built-in judge gives a whole conversation no resolution',
    );
  },
);
