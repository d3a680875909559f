import { describe, expect, it } from 'vitest';
import { describeComparison } from '../../src/cli/commands/compare.js';
import { findingOf } from '../../src/pipeline/figures/compare.js';
import { likeForLike } from '../../src/pipeline/figures/like-for-like.js';
import { STRUGGLE } from '../../src/pipeline/figures/metric.js';
import compare from '../../src/queries/questions/compare.js';
import { serveStore, settings } from '../support/api.js';
import { badRelease, days } from '../support/sessions.js';
import { migratedStore } from '../support/store.js';

const near = (value) => expect.closeTo(value, 2);
const inApp = (app, changes) => (n) => ({ app, ...changes(n) });
const trialEvery = (every) => (n) => ({
  tags: { plan: n % every ? 'pro' : 'trial' },
  drop: n % every ? 0 : 0.2,
});

let opened;
const theStore = () =>
  (opened ??= migratedStore({ shared: true }).then(async ({ store, record, aggregate }) => {
    await record([
      ...days(0, 2, badRelease),
      ...days(0, 1, inApp('campaign', trialEvery(4))),
      ...days(7, 8, inApp('campaign', trialEvery(2))),
      ...days(
        0,
        1,
        inApp('split', (n) => ({ version: n % 2 ? 'a' : 'b', tags: { model: n % 2 ? 'x' : 'y' } })),
      ),
      ...days(
        0,
        1,
        inApp('rubric', (n) => ({ version: n % 2 ? 'a' : 'b', judge: n % 2 ? 'old' : 'new' })),
      ),
    ]);
    await aggregate();
    return store;
  }));

const compared = async (request) => compare.ask({ store: await theStore(), settings }, request);

describe('compare', () => {
  it('gives the whole, then the slice that differs, then the concern that grew, with examples', async () => {
    const result = await compared({ by: 'version', a: 'v2', b: 'v3', app: 'support' });
    expect(result.rows).toMatchObject([
      {
        metric: 'helpfulness',
        slice: {},
        before: near(0.75),
        like_for_like: near(-0.1),
        mix: near(0),
        before_sessions: 96,
      },
      { metric: 'clarity', slice: {}, change: near(0), examples: [] },
      { metric: 'helpfulness', slice: { language: 'de' }, like_for_like: near(-0.3), after_sessions: 32 },
      { metric: 'concern:cut_off', before: 0, after: near(1 / 3) },
    ]);
    expect(result.rows[2].examples.map((id) => Number(id.slice(1)) % 6)).toEqual([0, 0, 0]);
    expect(describeComparison(result, ['v2', 'v3'])).toMatch(
      /helpfulness +language de +0\.7\d+ +0\.4\d+ .* 32 \/ 32 +worse/,
    );
  });

  it('puts a change of traffic down to mix', async () => {
    const [row] = (await compared({ weeks: ['2026-03-04', '2026-03-09'], app: 'campaign' })).rows;
    expect(row).toMatchObject({ change: near(-0.05), like_for_like: near(0), mix: near(-0.05) });
    expect([row.low < 0, row.high > 0]).toEqual([true, true]);
  });

  it('leaves the compared tag out of the strata, and keeps to the conditions and the days', async () => {
    const request = {
      by: 'tag:language',
      a: 'en',
      b: 'de',
      where: ['version=v3'],
      from: '2026-03-03',
      to: '2026-03-03',
    };
    expect((await compared(request)).rows[0]).toMatchObject({
      like_for_like: expect.closeTo(-0.3, 1),
      before_sessions: 32,
      after_sessions: 16,
    });
  });

  it('says when the sides share too little traffic, have different judges, or do not exist', async () => {
    const versions = { by: 'version', a: 'a', b: 'b' };
    expect(await compared({ ...versions, app: 'split' })).toMatchObject({
      rows: [{ change: near(0), like_for_like: null, low: null }, {}],
      notes: [expect.stringMatching(/share too little traffic.*differ in tag:model/)],
    });
    expect(
      (await compared({ ...versions, app: 'split', without: ['tag:model'] })).rows[0].like_for_like,
    ).toEqual(near(0));
    for (const [app, note] of [
      ['rubric', 'different judges (old against new)'],
      ['support', 'The values of version include v2, v3.'],
    ])
      expect(await compared({ ...versions, app })).toMatchObject({
        judge: null,
        rows: [],
        notes: [expect.stringContaining(note)],
      });
  });

  it('is a route too, which explains a request that makes no sense', async () => {
    const { url } = await serveStore(await theStore());
    const get = (query) => fetch(`${url}/api/compare?${query}`);
    const response = await get('by=version&a=v2&b=v3&where=language=de&where=app=support');
    expect((await response.json()).rows[0]).toMatchObject({ like_for_like: near(-0.3) });
    for (const [query, message] of [
      ['', 'Say what to compare'],
      ['by=version&a=v2', 'Give two different values of version'],
      ['weeks=2026-03-02,2026-03-08', 'in the same week'],
      ['weeks=2026-03-02,03/09/2026', 'weeks must be two dates'],
      ['by=version&a=v2&b=v3&where=german', 'where must be NAME=VALUE'],
      ['alert=nothing', 'No alert has the id'],
    ]) {
      const refused = await get(query);
      expect([refused.status, await refused.text()], query).toEqual([400, expect.stringContaining(message)]);
    }
  });
});

it.each(['Pacific/Kiritimati', 'Etc/GMT+12'])(
  "counts a version's sessions from the first minute of its first week to the end of its last, in %s",
  async (zone) => {
    const { store, record, aggregate, calendar } = await migratedStore({ zone });
    const shift = calendar.startOf('2026-03-02') - Date.parse('2026-03-02');
    const rows = days(0, 14, (n) => ({ version: n < 7 * 96 ? 'a' : 'b' }));
    await record(
      rows.map((row) => ({
        ...row,
        occurred_at: new Date(Date.parse(row.occurred_at) + shift).toISOString(),
      })),
    );
    await aggregate();
    const [whole] = (await compare.ask({ store, settings }, { by: 'version', a: 'a', b: 'b' })).rows;
    expect(whole).toMatchObject({ before_sessions: 7 * 96, after_sessions: 7 * 96 });
  },
);

it('gives no all-clear for struggle from a few sessions, although none of them struggled', () => {
  const findings = [10, 100].map((sessions) => {
    const side = { sums: Float64Array.of(sessions, 0, 0), combinations: [0] };
    return findingOf(STRUGGLE, likeForLike(side, side, { ids: [0], count: 1 }));
  });
  expect(findings).toEqual(['too little data', 'no clear change']);
});
