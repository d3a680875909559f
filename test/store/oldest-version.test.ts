import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { OLDEST_CLICKHOUSE } from '../../src/platform/store/migrations.js';
import { startOldestClickHouse } from '../support/clickhouse-lts.js';
import { has } from '../support/programs.js';
import { emptyStore, putStoresOn } from '../support/store.js';
import { storeBehaviour } from './behaviour.js';

const hasPython = has('python');
const slowTests = ['all', 'long'].includes(process.env.FAULTS);

/** To try new SQL on the oldest version, add its tests here. They must open their stores with support/store.ts. */
const SUITES = [
  '../figures/panes.test.ts',
  '../figures/periods.test.ts',
  '../figures/compare.test.ts',
  '../alerts/incidents.test.ts',
  '../alerts/simulation.stored.test.ts',
  '../subjects/finding.test.ts',
  '../sessions/judging.test.ts',
  '../feedback/corrected.test.ts',
  '../feedback/storing.test.ts',
  '../http/views.test.ts',
  '../learning/distill.test.ts',
  '../learning/lessons.test.ts',
  '../learning/history.test.ts',
  '../learning/meta-reflection.test.ts',
  '../project/analysts.test.ts',
  './queries.test.ts',
  './retention.test.ts',
];

/** Each of these would give wrong results or errors if the store relied on the default. */
const PROFILE = {
  join_use_nulls: 1,
  prefer_column_name_to_alias: 1,
  aggregate_functions_null_for_empty: 1,
  data_type_default_nullable: 1,
  enable_analyzer: 0,
};

describe.runIf(hasPython && slowTests)(
  `ClickHouse ${OLDEST_CLICKHOUSE} with an unusual profile (needs Python, and FAULTS=all)`,
  () => {
    let server;
    beforeAll(async () => {
      server = await startOldestClickHouse(PROFILE);
      putStoresOn(server.url);
    }, 600_000);
    afterAll(() => server?.stop());

    it('is the version that is tested', async () => {
      expect(await emptyStore().engineVersion()).toMatch(`${OLDEST_CLICKHOUSE}.`);
    });
    storeBehaviour(() => server.url);
    // The body of a skipped suite still runs, and importing these would slow down every test run.
    for (const suite of hasPython && slowTests ? SUITES : []) describe(suite, () => import(suite));
  },
);
