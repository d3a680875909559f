import { expect, it, onTestFinished } from 'vitest';
import { Watcher } from '../../src/pipeline/alerts/watcher.js';
import { refreshWeeks, weekStates } from '../../src/pipeline/figures/refresh.js';
import { createLog } from '../../src/platform/runtime/log.js';
import { migrate } from '../../src/platform/store/migrations.js';
import { Store } from '../../src/platform/store/store.js';
import { cli, rowsOf } from '../support/cli.js';
import { jsonLines } from '../support/scratch.js';
import { fixture, releasedDataDir } from './fixtures.js';
import { STORE_SETTINGS, WEEKS } from './inputs.js';
import { observeViews } from './observe.js';

const released = fixture('views.json.gz');

async function expectReleasedViews(store) {
  const views = await observeViews(
    (query) => store.rows(query),
    (view) => Object.keys(released[view][0]).map((column) => `\`${column}\``),
  );
  for (const [view, rows] of Object.entries(released)) {
    // A user's figures are now counted when asked for, and carry the time of their week's row.
    const comparable = (all) =>
      view.endsWith('by_user') ? all.map((row) => ({ ...row, computed_at: '' })) : all;
    expect(comparable(views[view]), view).toEqual(comparable(rows));
  }
}

it("the release's store gives the same rows in every public view, before and after it gets its panes", async () => {
  const store = new Store(
    { dataDir: releasedDataDir(), database: 'afterthought' },
    { serve: false, log: createLog('silent') },
  );
  onTestFinished(() => store.close());
  await migrate(store);
  await expectReleasedViews(store);

  const rebuilt = [];
  await refreshWeeks(store, await weekStates(store), [], {
    beforeRebuild: (...week) => rebuilt.push(week) > 0,
  });
  expect(rebuilt).toEqual([
    ['2026-03-09', 2],
    ['2026-03-02', 1],
  ]);
  await expectReleasedViews(store);
  await new Watcher(store, '').check();
  expect(await store.rows('SELECT alert_id FROM alerts')).toHaveLength(released.alerts.length);
  expect(await store.rows('SELECT DISTINCT week_start FROM weekly_metrics_by_version')).toHaveLength(2);
});

it("the release's store keeps its erasure, its frozen week and its alerts when events are imported again", async () => {
  const env = { ...STORE_SETTINGS, DATA_DIR: releasedDataDir() };
  const lateForFrozenWeek = { ...WEEKS[0], event_id: 'late' };
  const ofForgottenUser = WEEKS.findLast(({ user_id }) => user_id === 'leaver');
  const done = await cli(['reflect', '-'], env, { input: jsonLines([lateForFrozenWeek, ofForgottenUser]) });
  expect(done).toMatchObject({ code: 0, stderr: expect.stringContaining('1 row of forgotten users') });

  expect(done.stderr).toContain('Computing the panes of the week of 2026-03-02');

  const inOrder = (rows, column) => rows.toSorted((a, b) => a[column].localeCompare(b[column]));
  expect(await rowsOf(['weekly'], env)).toMatchObject(inOrder(released.weekly_metrics, 'week_start'));
  expect(await rowsOf(['sql', 'SELECT * FROM alerts ORDER BY alert_id'], env)).toMatchObject(
    inOrder(released.alerts, 'alert_id'),
  );
});
