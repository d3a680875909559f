import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, it, onTestFinished } from 'vitest';
import { recall, tryRecall } from '../../src/index.js';
import { ROOT } from '../support/cli.js';
import { deployment } from '../support/deployment.js';
import { completion } from '../support/judge-answers.js';
import { serving } from '../support/llm-judge.js';
import { migratedFolder } from '../support/scratch.js';
import { HANG } from '../support/stand-in.js';

const QUESTION = 'How do I return a damaged parcel?';
const ANSWER =
  'To return a damaged parcel, print the label from your order page and hand the parcel in at any post office.';

it("the manual's example runs until a harmful lesson retires itself, and rulings survive a rebuild", async () => {
  const webhook = await serving(() => ({}));
  const site = await deployment({
    LESSON_HOLDOUT: '0.5',
    ALERT_WEBHOOK_URL: webhook.url,
    ALERT_WEBHOOK_EVENTS: 'lesson_retired',
  });
  const roles = ['--roles', 'reflect,record,aggregate,http'];
  const service = site.run({}, roles);
  const url = await service.url();
  await site.send(
    ['a', 'b', 'c'].map((user_id) => ({
      event_id: user_id,
      app: 'shop',
      user_id,
      input_text: QUESTION,
      output_text: 'Dear {{name}}, return the parcel.',
    })),
  );
  const recalled = (options = {}) => recall(QUESTION, { url, app: 'shop', timeoutMs: 30_000, ...options });
  await expect.poll(async () => (await recalled()).insights, { interval: 500 }).toHaveLength(1);

  // This model falls silent whenever its prompt has the lesson.
  const model = await serving(({ body }) =>
    completion(body.messages[0].content.includes('placeholder') ? '' : ANSWER),
  );
  const example = spawn(process.execPath, ['--import', 'tsx', 'docs/examples/learn.ts'], {
    cwd: ROOT,
    env: { ...process.env, ...site.env, AFTERTHOUGHT_URL: url, MODEL_URL: model.url },
    stdio: ['pipe', 'ignore', 'inherit'],
  });
  onTestFinished(() => example.kill());
  for (let asked = 0; webhook.calls.length === 0; asked += 15) {
    expect(asked).toBeLessThan(300);
    example.stdin.write(`${QUESTION}\n`.repeat(15));
    await expect.poll(() => model.calls.length).toBe(asked + 15);
    if (asked >= 45) await site.recorded();
  }
  example.stdin.end();
  expect(await once(example, 'exit')).toEqual([0, null]);

  const [{ body, headers }] = webhook.calls;
  const { insight_id } = body;
  expect(body).toMatchObject({
    type: 'lesson_retired',
    app: 'shop',
    summary: expect.stringMatching('placeholder'),
    effect: expect.closeTo(-0.7, 0),
  });
  expect(headers['idempotency-key']).toContain(insight_id);
  expect((await recalled()).prompt).not.toContain('placeholder');
  expect(await site.rowsOf(['lessons'])).toContainEqual(
    expect.objectContaining({ insight_id, state: 'retired', finding: 'harms' }),
  );

  const rule = (path, sent = {}) =>
    fetch(`${url}/api/lessons/${path}`, { method: 'POST', body: JSON.stringify(sent) });
  expect([(await rule('0000000/retire')).status, (await rule(`${insight_id}/edit`)).status]).toEqual([
    404, 400,
  ]);
  expect(await (await rule(`${insight_id}/edit`, { text: 'Greet by name.' })).json()).toMatchObject({
    state: 'retired',
  });
  expect(await site.rowsOf(['lessons', 'approve', insight_id.slice(0, 8)])).toMatchObject([
    { state: 'approved' },
  ]);
  const [{ lessons }] = await site.rowsOf(['recall', QUESTION, '--app', 'shop', '--session', 's1']);
  expect([...lessons.shown, ...lessons.withheld]).toEqual([insight_id]);
  expect((await recalled({ session: 's1' })).lessons).toEqual(lessons);

  await service.stop();
  const rebuilt = await site.run({ DATA_DIR: migratedFolder() }, roles).url();
  await expect
    .poll(async () => (await (await fetch(`${rebuilt}/api/lessons?app=shop`)).json()).rows, { interval: 500 })
    .toContainEqual(expect.objectContaining({ insight_id, state: 'approved', summary: 'Greet by name.' }));
  expect(webhook.calls).toHaveLength(1);
});

it('tryRecall gives no lessons, and does not reject, when the service is slow, failing or down', async () => {
  const server = await serving(() => HANG);
  const errors = [];
  const options = { url: server.url, session: 's', timeoutMs: 200, onError: (error) => errors.push(error) };
  const answers = [await tryRecall(QUESTION, options)];
  server.answer = () => ({ status: 503 });
  answers.push(await tryRecall(QUESTION, options));
  server.down();
  answers.push(await tryRecall(QUESTION, options));
  expect(answers).toEqual(Array(3).fill({ insights: [], prompt: '', lessons: { shown: [], withheld: [] } }));
  expect(errors).toHaveLength(3);
});
