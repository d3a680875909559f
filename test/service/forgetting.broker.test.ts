import { expect, it } from 'vitest';
import { startJavaBroker } from '../support/broker.js';
import { event } from '../support/conversations.js';
import { deployment, idsOf } from '../support/deployment.js';
import { completion, judgeSettings, refusal } from '../support/judge-answers.js';
import { serving } from '../support/llm-judge.js';
import { HANG } from '../support/stand-in.js';

const DAY_MS = 86_400_000;
const ofLeaver = (n, fields = {}) => event(n, { user_id: 'leaver', input_text: `PRIVATE ${n}`, ...fields });

it("none of a forgotten user's events reaches the judge or a later topic, whether new, waiting or redriven", async () => {
  const judge = await serving(({ raw }) => {
    if (raw.includes('PRIVATE 2')) return HANG;
    return raw.includes('PRIVATE') || raw.includes('REFUSED') ? refusal(400, 'flagged') : completion();
  });
  const site = await deployment(judgeSettings(judge), { partitions: 1 });
  await site.send([ofLeaver(0), event(1, { input_text: 'REFUSED' }), ofLeaver(2)]);
  site.run();
  await expect.poll(() => site.read('dead-letters')).toHaveLength(2);
  await site.rowsOf(['forget', 'leaver']);
  await site.reflected();

  judge.answer = () => completion();
  judge.calls.length = 0;
  await site.send([ofLeaver(3), ofLeaver(4, { occurred_at: 'never' }), event(5)]);
  await site.recorded();
  expect(await site.rowsOf(['redrive'])).toMatchObject([{ completed: 1, forgotten: 1 }]);
  expect(judge.callsWith('PRIVATE')).toEqual([]);
  expect(idsOf(await site.results())).toEqual(['e0', 'e1', 'e1', 'e5']);
  expect(await site.read('dead-letters')).toHaveLength(2);

  await site.send(
    ['e3', 'e5'].map((event_id) => ({ event_id, helpfulness: 0 })),
    'feedback',
  );
  await expect.poll(() => site.sql('SELECT event_id FROM feedback')).toEqual([{ event_id: 'e5' }]);
});

it("the judge's own call is skipped when a gateway logs it without its system prompt", async () => {
  const judge = await serving(() => completion());
  const site = await deployment(judgeSettings(judge), { partitions: 1 });
  await site.send([event(0)]);
  site.run({}, ['--roles', 'reflect']);
  await site.reflected();
  await site.send([event(1, { input_text: judge.calls[0].body.messages[1].content })]);
  await site.reflected();
  expect((await site.results()).map(({ type }) => type)).toEqual([
    'reflection_completed',
    'reflection_skipped',
  ]);
});

it('no topic that we create keeps text for more than 30 days, even on a broker that keeps all for ever', async ({
  onTestFinished,
}) => {
  const broker = await startJavaBroker((config) => ({ ...config, 'log.retention.ms': -1 }));
  onTestFinished(() => broker.stop());
  const site = await deployment({}, { broker: broker.address, partitions: 0 });
  const service = site.run();
  for (const role of ['reflect', 'feedback']) await service.logged(`.${role}","partitions"`);
  for (const name of ['interactions', 'reflections', 'dead-letters', 'feedback']) {
    const resource = { type: 2, name: site.topic(name), configNames: ['retention.ms', 'segment.ms'] };
    const days = async () =>
      (
        await site.admin((admin) => admin.describeConfigs({ resources: [resource] }))
      ).resources[0].configEntries
        .map(({ configValue }) => configValue / DAY_MS)
        .sort();
    await expect.poll(days, { message: name }).toEqual([1, 28]);
  }

  // An old event's dead letter must not expire on arrival, and a redrive must not renew it.
  const sentAt = Date.now();
  await site.send([{ value: 'not JSON', timestamp: String(sentAt - 27 * DAY_MS) }]);
  await site.reflected();
  await site.cli(['redrive']);
  const [first, second] = (await site.read('dead-letters')).map(({ timestamp }) => Number(timestamp));
  expect(first).toBeGreaterThanOrEqual(sentAt);
  expect(second).toBe(first);
});
