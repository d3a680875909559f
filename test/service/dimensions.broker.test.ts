import { expect, it } from 'vitest';
import { createProducer } from '../../src/index.js';
import { event } from '../support/conversations.js';
import { byId, deployment } from '../support/deployment.js';
import { completion, judgeSettings, verdict } from '../support/judge-answers.js';
import { serving } from '../support/llm-judge.js';

it('versions, tags and costs reach the topic, SQL and Prometheus, and a bad tag is only a notice', async () => {
  const judge = await serving(({ raw }) => completion(raw.includes('TRICKY') ? 'no verdict' : verdict()));
  const prices = { JUDGE_INPUT_PRICE: '0.15', JUDGE_OUTPUT_PRICE: '0.6' };
  const site = await deployment({ ...judgeSettings(judge), ...prices }, { partitions: 1 });
  const errors = [];
  const producer = createProducer({
    brokers: [site.broker],
    topicPrefix: site.env.TOPIC_PREFIX,
    onError: ({ message }) => errors.push(message),
  });
  producer.reflectOn(event(1, { version: 4, tags: { trial: true, cart: [] } }));
  await producer.close();
  expect(errors).toContainEqual(expect.stringContaining('Event e1: The tag "cart" was left out'));
  await site.send([
    event(2, { tags: { plan: 'pro', basket: {} }, output_text: 'TRICKY' }),
    event(3, { version: 'v1', reflect: false }),
  ]);
  const url = await site.run().url();
  await site.recorded();

  const expected = [
    { type: 'reflection_completed', version: '4', tags: { trial: 'true' }, cost_usd: 0.000285 },
    // A failed verdict is paid for too, here with three tries.
    { type: 'reflection_failed', version: null, tags: { plan: 'pro' }, cost_usd: 0.000855 },
    { type: 'reflection_skipped', version: 'v1', tags: {}, cost_usd: null },
  ];
  expect(byId(await site.results())).toMatchObject(expected);
  expect(await site.sql('SELECT type, version, tags, cost_usd FROM reflections ORDER BY event_id')).toEqual(
    expected,
  );
  const metrics = await (await fetch(`${url}/metrics`)).text();
  expect(metrics).toContain('afterthought_left_out_total{field="tags",reason="wrong_type"} 1');
  expect(Number(/^afterthought_judge_cost_usd_total (.+)/m.exec(metrics)[1])).toBeCloseTo(0.00114, 9);
  await expect.poll(async () => (await fetch(`${url}/readyz`)).status).toBe(200);
  expect(await (await fetch(`${url}/readyz`)).text()).toContain('basket');
});
