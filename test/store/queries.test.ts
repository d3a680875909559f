import { readdirSync } from 'node:fs';
import { expect, it } from 'vitest';
import { WITH_REPLIES_IN_SLICE, withSubjects } from '../../src/pipeline/figures/selection.js';
import { WITH_USER_SOURCES, WITH_VISIBLE_INSIGHTS } from '../../src/pipeline/learning/visibility.js';
import { readQuery } from '../../src/platform/store/sql.js';
import { ROOT } from '../support/cli.js';
import { remembering } from '../support/learning.js';
import { migratedStore } from '../support/store.js';

const TIME = '2026-03-04T12:00:00Z';
const BY_NAME = {
  since: TIME,
  until: TIME,
  noticed_at: TIME,
  shared: '[]',
  vector: '[1]',
  hash: '00',
  zone: 'UTC',
  panes: '[1969536]',
  changes: '[]',
  slice: '{}',
  gaps: '[]',
  ids: '[]',
};
const TABLES = { table: 'daily_rows', source: 'reflections' };
const BY_TYPE = { String: 'default', Date: '2026-03-02' };

function sampleParameters(query) {
  return Object.fromEntries(
    [...query.matchAll(/\{(\w+):(\w+)/g)].map(([, name, type]) => [
      name,
      (type === 'String' && BY_NAME[name]) || (type === 'Identifier' && TABLES[name]) || (BY_TYPE[type] ?? 1),
    ]),
  );
}

it('ClickHouse accepts every .sql file in src/', async () => {
  const { store, record, aggregate } = await migratedStore();
  await record([await remembering('Be brief.')]);
  await aggregate();
  const files = readdirSync(`${ROOT}/src`, { recursive: true }).filter((name) => name.endsWith('.sql'));
  expect(files).toContain('queries/sql/session.sql');
  for (const file of files) {
    let query = readQuery(file.replace(/\.sql$/, ''));
    if (query.includes('FROM sources')) query = `${WITH_USER_SOURCES} SELECT * FROM (${query})`;
    else if (query.includes('FROM visible_insights')) query = WITH_VISIBLE_INSIGHTS + query;
    if (file.includes('concerns-of-subjects') || file.includes('count-signs')) query = withSubjects(query);
    else if (query.includes('FROM replies_in_slice')) query = WITH_REPLIES_IN_SLICE + query;
    await expect(store.rows(query, sampleParameters(query)), file).resolves.toBeInstanceOf(Array);
  }
});
