import { expect, it, onTestFinished } from 'vitest';
import { createLog } from '../../src/runtime/log.js';
import { migrate } from '../../src/store/migrations.js';
import { Store } from '../../src/store/store.js';
import { cli, rowsOf } from '../support/cli.js';
import { jsonLines } from '../support/scratch.js';
import { fixture, releasedDataDir } from './fixtures.js';
import { STORE_SETTINGS, WEEKS } from './inputs.js';
import { observeViews } from './observe.js';

const released = fixture('views.json.gz');

it("the release's store gives the same rows in every public view after migrating", async () => {
  const store = new Store(
    { dataDir: releasedDataDir(), database: 'afterthought' },
    { serve: false, log: createLog('silent') },
  );
  onTestFinished(() => store.close());
  await migrate(store);
  const views = await observeViews(
    (query) => store.rows(query),
    (view) => Object.keys(released[view][0]).map((column) => `\`${column}\``),
  );
  for (const [view, rows] of Object.entries(released)) expect(views[view], view).toEqual(rows);
});

it("the release's store keeps its erasure, its frozen week and its alerts when events are imported again", async () => {
  const env = { ...STORE_SETTINGS, DATA_DIR: releasedDataDir() };
  const lateForFrozenWeek = { ...WEEKS[0], event_id: 'late' };
  const ofForgottenUser = WEEKS.findLast(({ user_id }) => user_id === 'leaver');
  const done = await cli(['reflect', '-'], env, { input: jsonLines([lateForFrozenWeek, ofForgottenUser]) });
  expect(done).toMatchObject({ code: 0, stderr: expect.stringContaining('1 row of forgotten users') });

  const inOrder = (rows, column) => rows.toSorted((a, b) => a[column].localeCompare(b[column]));
  expect(await rowsOf(['weekly'], env)).toMatchObject(inOrder(released.weekly_metrics, 'week_start'));
  expect(await rowsOf(['sql', 'SELECT * FROM alerts ORDER BY alert_id'], env)).toMatchObject(
    inOrder(released.alerts, 'alert_id'),
  );
});
