// Writes the files in this folder by running a built checkout of commit d71d400:
//   AFTERTHOUGHT_MAIN=release/dist/cli/main.js npm run test:opt-in -- version-1
import { execFileSync } from 'node:child_process';
import { beforeAll, expect, it } from 'vitest';
import { deployment, headersOf } from '../../support/deployment.js';
import { completion, judgeSettings } from '../../support/judge-answers.js';
import { serving } from '../../support/llm-judge.js';
import { HANG } from '../../support/stand-in.js';
import { fixturePath, requireRelease, saveFixture } from '../fixtures.js';
import { INPUT_RECORDS, STORE_SETTINGS, TOPIC_PREFIX, WEEKS } from '../inputs.js';
import { observeAlertIds, observeIds, observeKafkaNames, observeViews } from '../observe.js';

beforeAll(requireRelease);
const save = (name, value) => saveFixture(name, value, 1);

it('records the ids and names', async () => {
  const alerts = await observeAlertIds();
  expect(alerts).not.toEqual([]);
  save('ids.json', { judges: await observeIds(), alerts, kafka: await observeKafkaNames() });
});

it('records a store, and a record of each topic', async () => {
  const site = await deployment({ ...STORE_SETTINGS, AGGREGATE_INTERVAL_MS: '100' });
  await site.send(WEEKS);
  const first = site.run();
  await site.recorded();
  await expect.poll(() => site.sql('SELECT 1 FROM weekly_metrics WHERE closed')).toHaveLength(3);
  await expect.poll(async () => (await site.sql('SELECT 1 FROM alert_deliveries')).length).toBeGreaterThan(0);
  await site.rowsOf(['distill']);
  for (const user of ['u1', 'u2', 'leaver']) await site.rowsOf(['meta-reflect', '--user', user]);
  await site.rowsOf(['forget', 'leaver']);
  await first.stop();

  const daysSinceFirstWeek = Math.floor((Date.now() - Date.UTC(2026, 2, 3)) / 86_400_000);
  const second = site.run({ RETAIN_ROWS_DAYS: String(daysSinceFirstWeek) });
  await second.logged('.aggregate"');
  await expect.poll(() => site.sql('SELECT DISTINCT week_start FROM reflections')).toHaveLength(2);
  await second.stop();

  save('views.json.gz', await observeViews((query) => site.rowsOf(['sql', query])));
  execFileSync('tar', ['czf', fixturePath('store.tar.gz'), '-C', site.env.DATA_DIR, 'clickhouse']);
  save('store-marker.json', (await site.committed('record', 'reflections'))[0].metadata);
  const results = await site.results();
  const firstOf = (test) => results.find(test);
  save('records.json', {
    interaction: WEEKS.slice(0, 3),
    reflection: [
      firstOf(({ memory }) => memory?.should_store),
      firstOf(({ aligned }) => aligned),
      firstOf(({ reason }) => reason),
    ],
    'weekly-metrics': (await site.readJson('weekly-metrics')).slice(-3),
    'meta-reflection': (await site.readJson('meta-reflections')).slice(0, 1),
    alert: (await site.readJson('alerts')).slice(0, 1),
  });
});

it('records a checkpoint with gaps, and the results that were committed with it', async () => {
  const judge = await serving(({ raw }) => (raw.includes('SLOW') ? HANG : completion()));
  const site = await deployment(
    { ...judgeSettings(judge), TOPIC_PREFIX },
    { partitions: 1, inputConfig: { 'retention.ms': -1 } },
  );
  await site.send(INPUT_RECORDS.slice(0, 50));
  const killed = site.run({}, ['--roles', 'reflect']);
  await expect.poll(async () => (await site.results()).length).toBe(45);
  await killed.stop('SIGKILL');
  const records = async (name) =>
    (await site.read(name)).map((record) => ({
      key: String(record.key),
      value: String(record.value),
      headers: headersOf(record),
    }));
  const stopped = {
    checkpoint: (await site.committed('reflect', 'interactions'))[0],
    reflections: await records('reflections'),
    deadLetters: await records('dead-letters'),
  };

  judge.answer = () => completion();
  await site.send(INPUT_RECORDS.slice(50));
  site.run({}, ['--roles', 'reflect']);
  await site.reflected();
  const eventIds = (await site.results()).map(({ event_id }) => event_id).sort();
  save('interrupted.json.gz', { ...stopped, eventIds });
});
