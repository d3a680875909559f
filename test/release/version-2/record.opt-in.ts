// Writes the files in this folder by running a built checkout of commit 9f7990c:
//   AFTERTHOUGHT_MAIN=release/dist/cli/main.js npm run test:opt-in -- version-2
import { execFileSync } from 'node:child_process';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, it } from 'vitest';
import { deployment } from '../../support/deployment.js';
import { documentedFormats } from '../../support/manual.js';
import { jsonLines, scratchFile } from '../../support/scratch.js';
import { fixturePath, requireRelease, saveFixture } from '../fixtures.js';
import { STORE_SETTINGS } from '../inputs.js';
import { observeKafkaNames, observeViews } from '../observe.js';
import { observeIds, THUMBS, TRAFFIC, VIEWS } from './inputs.js';

beforeAll(requireRelease);
const save = (name, value) => saveFixture(name, value, 2);

it('records the ids, the names and the schemas', async () => {
  const events = documentedFormats().map(([, example]) => example);
  save('ids.json', { events, ids: await observeIds(events), kafka: await observeKafkaNames() });
  cpSync(join(process.env.AFTERTHOUGHT_MAIN, '../../../schemas'), fixturePath('schemas', 2), {
    recursive: true,
    filter: (path) => !path.includes('clickhouse'),
  });
});

it('records a store, and records of each topic', async () => {
  const site = await deployment({ ...STORE_SETTINGS, AGGREGATE_INTERVAL_MS: '100' });
  await site.send(TRAFFIC);
  const first = site.run();
  await site.recorded();
  await expect.poll(() => site.sql('SELECT 1 FROM weekly_metrics WHERE closed')).toHaveLength(3);
  await expect.poll(async () => (await site.sql('SELECT 1 FROM alert_deliveries')).length).toBeGreaterThan(0);

  const queue = await site.rowsOf(['review', '--app', 'support', '--week', '2026-03-02', '--next', '40']);
  const reviews = queue.map(({ kind, app, event_id }, n) => ({
    kind,
    app,
    event_id,
    rater: 'r1',
    helpfulness: (n % 5) / 4,
    clarity: (n % 3) / 2,
  }));
  await site.rowsOf(['feedback', scratchFile('feedback.jsonl', jsonLines([...THUMBS, ...reviews]))]);
  await expect.poll(() => site.sql('SELECT 1 FROM feedback')).toHaveLength(THUMBS.length + reviews.length);
  await site.rowsOf(['distill']);
  const [lesson] = await site.rowsOf(['lessons']);
  await site.rowsOf(['lessons', 'approve', lesson.insight_id]);
  for (const user of ['u1', 'leaver']) await site.rowsOf(['meta-reflect', '--user', user]);
  await site.rowsOf(['forget', 'leaver']);
  await expect.poll(() => site.lag('feedback', 'feedback')).toBe(0);
  await first.stop();

  const views = await observeViews((query) => site.rowsOf(['sql', query]), undefined, VIEWS);
  for (const [view, rows] of Object.entries(views)) expect(rows, view).not.toEqual([]);
  save('views.json.gz', views);
  execFileSync('tar', ['czf', fixturePath('store.tar.gz', 2), '-C', site.env.DATA_DIR, 'clickhouse']);
  save('store-marker.json', (await site.committed('record', 'reflections'))[0].metadata);
  const [results, feedback] = [await site.results(), await site.readJson('feedback')];
  save('records.json', {
    interaction: TRAFFIC.slice(0, 3),
    reflection: [
      ({ memory }) => memory?.should_store,
      ({ documents }) => documents[0],
      ({ reason }) => reason,
    ].map((test) => results.find(test)),
    'weekly-metrics': (await site.readJson('weekly-metrics')).slice(-3),
    'meta-reflection': (await site.readJson('meta-reflections')).slice(0, 1),
    alert: (await site.readJson('alerts')).slice(0, 2),
    feedback: ['thumb', 'review', 'lesson'].map((kind) => feedback.find((one) => one.kind === kind)),
  });
});
