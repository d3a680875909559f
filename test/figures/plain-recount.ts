// Every figure, counted again from `reflections` by the textbook formulas, with none of the aggregator's sums.
import { expect } from 'vitest';
import { studentsT } from '../../src/platform/statistics/students-t.js';
import { mondayOf } from '../support/recount.js';

const sum = (values) => values.reduce((total, value) => total + value, 0);
const mean = (values) => (values.length > 0 ? sum(values) / values.length : null);
const near = (value, digits) => (value === null ? null : expect.closeTo(value, digits));

function groups(items, keyOf) {
  const found = new Map();
  for (const item of items) found.set(keyOf(item), [...(found.get(keyOf(item)) ?? []), item]);
  return [...found.values()];
}

const sessionOf = (row) =>
  JSON.stringify([row.app, row.session_id ?? [row.event_id, row.occurred_at.slice(0, 10)]]);

/** The mean of `valueOf`, and its 95% interval with each session as one unit. */
function estimate(rows, valueOf) {
  const centre = mean(rows.map(valueOf));
  const deviations = groups(rows, sessionOf).map((session) =>
    sum(session.map((row) => valueOf(row) - centre)),
  );
  const count = deviations.length;
  if (count < 2) return [near(centre, 9), null, null];
  const margin =
    (studentsT(count - 1) * Math.sqrt((sum(deviations.map((one) => one ** 2)) * count) / (count - 1))) /
    rows.length;
  // SQL's series for Student's t is up to 0.12% off.
  const digits = -Math.log10(1e-5 + 0.0024 * margin);
  return [
    near(centre, 9),
    ...[-margin, margin].map((offset) => near(Math.min(1, Math.max(0, centre + offset)), digits)),
  ];
}

function figuresOf(rows) {
  const [completed, failed, skipped] = ['completed', 'failed', 'skipped'].map((type) =>
    rows.filter((row) => row.type === `reflection_${type}`),
  );
  const costs = rows.map((row) => row.cost_usd).filter((cost) => cost !== null);
  const figures = {
    completed: completed.length,
    failed: failed.length,
    skipped: skipped.length,
    sessions: groups(completed, sessionOf).length,
    coverage: near(completed.length / rows.length, 5),
    cost_usd: costs.length > 0 ? near(sum(costs), 8) : null,
  };
  const meanConfidence = mean(completed.map((row) => row.confidence));
  const estimates = {
    helpfulness: (row) => row.helpfulness,
    clarity: (row) => row.clarity,
    alignment: (row) => row.alignment_score,
    confidence: (row) => row.confidence,
    confidence_variance: (row) => (row.confidence - meanConfidence) ** 2,
  };
  for (const [name, valueOf] of Object.entries(estimates)) {
    const centre = name === 'confidence_variance' ? name : `mean_${name}`;
    [figures[centre], figures[`${name}_low`], figures[`${name}_high`]] = estimate(completed, valueOf);
  }
  return figures;
}

function criterionFiguresOf(rows) {
  const [mean, low, high] = estimate(rows, (row) => row.score);
  return { completed: rows.length, mean, low, high };
}

/** One observation for each session, as alerts see them. */
function sessionMeans(rows) {
  const scored = rows.flatMap((row) =>
    [
      ['helpfulness', row.helpfulness],
      ['clarity', row.clarity],
      ['failure_share', row.type === 'reflection_skipped' ? null : Number(row.type === 'reflection_failed')],
      ...Object.entries(row.criteria_scores).map(([name, score]) => [`criterion:${name}`, score]),
    ]
      .filter(([, score]) => score !== null)
      .map(([metric, score]) => ({ ...row, metric, score })),
  );
  const combination = (row) =>
    JSON.stringify([row.model ?? '', row.version ?? '', Object.fromEntries(Object.entries(row.tags).sort())]);
  return groups(scored, (row) =>
    [row.week_start, row.judge, row.metric, combination(row), sessionOf(row)].join(),
  ).map((session) => ({
    ...session[0],
    combination: combination(session[0]),
    first_pane: Math.min(...session.map((row) => Math.floor(Date.parse(row.occurred_at) / 900_000))),
    score: mean(session.map((row) => row.score)),
  }));
}

const SESSION_MEANS = `(
  SELECT m.judge AS judge, m.app AS app, m.metric AS metric, m.combination AS combination, m.first_pane AS first_pane,
    sum(m.sessions) AS sessions, sum(m.total) AS total, sum(m.squares) AS squares
  FROM panes FINAL ARRAY JOIN session_means AS m GROUP BY ALL)`;

export async function expectFiguresToMatchRecount(store, zone) {
  const dayOf = new Intl.DateTimeFormat('en-CA', { timeZone: zone });
  const stored = (await store.rows('SELECT * FROM reflections')).map((row) => ({
    ...row,
    week_start: mondayOf(row.occurred_at, zone),
    day: dayOf.format(new Date(row.occurred_at)),
  }));
  const rows = groups(stored, (row) => row.week_start + row.app).flatMap((week) => {
    const values = (tag) => new Set(week.map((row) => row.tags[tag]).filter((value) => value !== undefined));
    const leftOut = [...new Set(week.flatMap((row) => Object.keys(row.tags)))].filter(
      (tag) => values(tag).size > 100,
    );
    return week.map((row) => ({
      ...row,
      tags: Object.fromEntries(Object.entries(row.tags).filter(([tag]) => !leftOut.includes(tag))),
    }));
  });
  const byTag = rows.flatMap((row) =>
    Object.entries(row.tags).map(([tag, value]) => ({ ...row, tag, value })),
  );
  const byCriterion = rows.flatMap((row) =>
    Object.entries(row.criteria_scores).flatMap(([criterion, score]) =>
      score === null ? [] : { ...row, criterion, score },
    ),
  );
  const totalsOf = (sessions) => ({
    sessions: sessions.length,
    total: near(sum(sessions.map(({ score }) => score)), 9),
    squares: near(sum(sessions.map(({ score }) => score ** 2)), 9),
  });

  for (const [view, columns, source = rows, count = figuresOf] of [
    ['weekly_metrics', ['week_start']],
    ['weekly_metrics_by_app', ['week_start', 'app']],
    ['weekly_metrics_by_model', ['week_start', 'model']],
    ['weekly_metrics_by_app_and_model', ['week_start', 'app', 'model']],
    ['weekly_metrics_by_user', ['week_start', 'user_id']],
    ['weekly_metrics_by_version', ['week_start', 'app', 'version']],
    ['weekly_metrics_by_tag', ['week_start', 'app', 'tag', 'value'], byTag],
    ['weekly_criteria', ['week_start', 'app', 'criterion'], byCriterion, criterionFiguresOf],
    ['daily_metrics', ['day']],
    ['daily_metrics_by_app', ['day', 'app']],
    ['daily_metrics_by_model', ['day', 'model']],
    [SESSION_MEANS, ['app', 'metric', 'combination', 'first_pane'], sessionMeans(rows), totalsOf],
  ]) {
    const keyOf = (row) => JSON.stringify(['judge', ...columns].map((column) => row[column]));
    const actual = (await store.rows(`SELECT * FROM ${view}`)).map((row) => [keyOf(row), row]);
    const expected = groups(source, keyOf).map((group) => [keyOf(group[0]), count(group)]);
    expect(actual.map(([key]) => key).sort(), view).toEqual(expected.map(([key]) => key).sort());
    expect(Object.fromEntries(actual), view).toMatchObject(Object.fromEntries(expected));
  }
}
