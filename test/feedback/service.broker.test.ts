import { expect, it } from 'vitest';
import { DAY_MS } from '../../src/contract/week.js';
import { createProducer } from '../../src/index.js';
import { event, events } from '../support/conversations.js';
import { deployment, headersOf } from '../support/deployment.js';
import { completion, judgeSettings } from '../support/judge-answers.js';
import { serving } from '../support/llm-judge.js';
import { jsonLines, scratchFile, scratchFolder } from '../support/scratch.js';

/** The body is streamed, so it has no Content-Length. */
const post = (url, body) =>
  fetch(`${url}/api/feedback`, {
    method: 'POST',
    body: new Blob([JSON.stringify(body)]).stream(),
    duplex: 'half',
  });

it("records feedback from every source, and a rebuilt store gets back all but a forgotten user's", async () => {
  const site = await deployment();
  const service = site.run({}, ['--roles', 'reflect,record,aggregate,http']);
  const url = await service.url();
  await site.send(events(4, (n) => ({ app: 'shop', user_id: n === 0 ? 'gone' : 'stays' })));

  const file = scratchFile(
    'thumbs.jsonl',
    jsonLines([{ event_id: 'e0', helpfulness: 0, comment: 'About me.' }]),
  );
  expect(await site.rowsOf(['feedback', file])).toMatchObject([{ thumbs: 1, published: true }]);
  expect((await post(url, [{ event_id: 'e1', helpfulness: 1, comment: 'token=abcd1234efgh' }])).status).toBe(
    202,
  );
  const refused = await post(url, [
    { event_id: 'e9', helpfulness: 1 },
    { event_id: 'e9', kind: 'review', clarity: 4 },
  ]);
  expect([refused.status, (await refused.json()).error]).toEqual([
    400,
    expect.stringMatching('Item 1: clarity: 4 is not'),
  ]);
  expect((await post(url, 'x'.repeat(1_100_000))).status).toBe(413);
  const drops = [];
  const producer = createProducer({
    brokers: [site.broker],
    topicPrefix: site.env.TOPIC_PREFIX,
    onDrop: (drop) => drops.push(drop),
  });
  producer.feedback({ event_id: 'e2', helpfulness: 1, user_id: 'stays' });
  producer.feedback({ event_id: 'e2', helpfulness: 5 });
  await producer.close(30_000);
  expect(drops).toMatchObject([{ event_id: 'e2', reason: 'invalid' }]);
  await site.send(
    [{ value: 'junk' }, { event_id: 'e3', helpfulness: 4 }, { event_id: 'e3', helpfulness: 1 }],
    'feedback',
  );

  const weekly = async () => (await (await fetch(`${url}/api/weekly`)).json()).rows;
  await expect.poll(weekly).toMatchObject([{ completed: 4, thumbs: 4, thumbs_up_share: 0.75 }]);
  expect((await site.read('feedback')).map(({ value }) => value).join()).toContain('token=[REDACTED:secret]');
  const causes = async () =>
    (await site.read('dead-letters')).map((letter) => headersOf(letter).reason).sort();
  await expect.poll(causes).toEqual(['invalid_feedback', 'undecodable']);
  const config = await site.admin((admin) =>
    admin.describeConfigs({
      resources: [{ type: 2, name: site.topic('feedback'), configNames: ['retention.ms'] }],
    }),
  );
  expect(config.resources[0].configEntries[0].configValue).toBe(String(28 * DAY_MS));

  // Once the results have expired, only the erasures topic can tell whose event e0 was.
  await site.rowsOf(['forget', 'gone']);
  await service.stop();
  await site.expireRecords('reflections', -1);
  const DATA_DIR = scratchFolder();
  await site.run({ DATA_DIR }, ['--roles', 'record']).logged(/feedback.*Joined the group/);
  await expect
    .poll(
      () => site.rowsOf(['sql', 'SELECT event_id, comment FROM feedback ORDER BY event_id'], { DATA_DIR }),
      { interval: 500 },
    )
    .toEqual([
      { event_id: 'e1', comment: 'token=[REDACTED:secret]' },
      { event_id: 'e2', comment: null },
      { event_id: 'e3', comment: null },
    ]);
  expect(await causes()).toHaveLength(2);
});

it('keeps the corrected figures of a week with a review, and brings them up to date with its replies', async () => {
  const site = await deployment();
  site.run({}, ['--roles', 'reflect,record,aggregate']);
  await site.send(events(2));
  await site.send([{ event_id: 'e0', kind: 'review', helpfulness: 1 }], 'feedback');
  const kept = () =>
    site.rowsOf(['sql', "SELECT JSONExtractInt(figures, 1, 'units') AS replies FROM corrected_weeks FINAL"]);
  await site.recorded();
  await expect.poll(kept, { interval: 500 }).toEqual([{ replies: 2 }]);
  await site.send([event(2)]);
  await expect.poll(kept, { interval: 500 }).toEqual([{ replies: 3 }]);
});

it('rescore says what it will cost, reads the store for what the topic lacks, leaves out a forgotten user, resumes after a stop, and gives the new judge a baseline', async () => {
  const site = await deployment({}, { partitions: 1 });
  const start = Date.parse(new Date().toISOString().slice(0, 10)) - 20 * DAY_MS;
  const dateOf = (day) => new Date(start + day * DAY_MS).toISOString().slice(0, 10);
  await site.send([
    ...events(200, (n) => ({ occurred_at: start + (n * DAY_MS) / 10 })),
    event(200, { occurred_at: start + 10 * DAY_MS, user_id: 'gone' }),
    { value: 'junk' },
    event(199, { occurred_at: start + 19.9 * DAY_MS }),
  ]);
  site.run({}, ['--roles', 'reflect,record,aggregate']);
  await site.recorded();
  await site.expireRecords('interactions', 30);
  await site.rowsOf(['forget', 'gone']);

  let release;
  const held = new Promise((resolve) => (release = resolve));
  const server = await serving(async () => {
    if (server.calls.length > 50) await held;
    return completion();
  });
  const llm = {
    ...judgeSettings(server),
    JUDGE_INPUT_PRICE: '1',
    JUDGE_OUTPUT_PRICE: '2',
    JUDGE_CONCURRENCY: '4',
  };
  const command = ['rescore', '--from', dateOf(1), '--to', dateOf(19)];
  const { stdout } = await site.cli([...command, '--dry-run'], llm);
  expect(stdout).toMatch(
    /holds 170 interactions in this range\. .*The store has the text of 20 more\. .*will judge 190\. That will cost about \$0\.\d\d/s,
  );
  expect(server.calls).toEqual([]);

  const first = site.start(command, llm);
  await expect.poll(() => server.calls.length).toBeGreaterThan(50);
  await first.logged('Judged 50 of 190');
  const stopped = first.stop('SIGINT');
  release();
  expect(await stopped).toMatchObject({ code: 1, stderr: expect.stringMatching('To resume') });
  const [resumed] = await site.rowsOf(command, llm);
  expect(resumed.already_done + resumed.completed).toBe(190);
  expect(resumed.already_done).toBeGreaterThan(50);
  expect(server.calls).toHaveLength(190);

  expect((await site.results()).filter(({ judge }) => judge.startsWith('llm'))).toHaveLength(190);
  expect(await site.read('dead-letters')).toHaveLength(1);
  await expect
    .poll(() => site.sql("SELECT sum(completed) AS n FROM weekly_metrics WHERE judge LIKE 'llm%'"))
    .toEqual([{ n: 190 }]);
  expect((await site.cli(['alerts'])).stdout).toContain('Not watched\n  None.');
});
