import { expect, it } from 'vitest';
import { studentsT } from '../../src/platform/statistics/students-t.js';
import { readQuery } from '../../src/platform/store/sql.js';
import { migratedStore } from '../support/store.js';

it("each query's Student's t is within 0.5% of the library's", async () => {
  const { store } = await migratedStore();
  const textOf = async (view) =>
    (
      await store.row(
        `SELECT as_select FROM system.tables WHERE database = currentDatabase() AND name = '${view}'`,
      )
    ).as_select;
  const whole = [1, 2, 3, 4, 5, 6, 10, 30, 1000];
  const copies = [
    [readQuery('pipeline/figures/sql/add-up-panes'), /(if\(sessions <= 5[^]*?) AS t\b/, whole],
    [await textOf('recounted_user_weeks'), /(if\(units <= 5.*?) \* sqrt/, whole],
    [await textOf('weekly_corrected'), /AS slope, (.*?) AS t\b/, [...whole, 1.2, 1.5, 2.5]],
  ];
  expect(studentsT(1)).toBeCloseTo(12.706, 3);
  for (const [query, pattern, freedoms] of copies) {
    const rows = await store.rows(`
      SELECT freedom, ${pattern.exec(query)[1]} AS t
      FROM (SELECT arrayJoin([${freedoms}]) AS freedom, toUInt64(freedom + 1) AS sessions, sessions AS units)`);
    expect(rows).toHaveLength(freedoms.length);
    for (const { freedom, t } of rows)
      expect(t / studentsT(freedom), `${pattern} at ${freedom}`).toBeCloseTo(1, 2);
  }
});
