// Simulated traffic that goes through the store, to check what alerts and `compare` say of it.
import { describe, expect, it } from 'vitest';
import { describeComparison } from '../../src/cli/commands/compare.js';
import { userHash } from '../../src/contract/ids.js';
import { readAlerts } from '../../src/pipeline/alerts/alerts.js';
import { asBackfill } from '../../src/pipeline/alerts/backfills.js';
import { erase } from '../../src/pipeline/erasure/forget.js';
import alerts from '../../src/queries/questions/alerts.js';
import compare from '../../src/queries/questions/compare.js';
import replies from '../../src/queries/questions/replies.js';
import { readIncidents } from '../../src/queries/views/incidents.js';
import { settings } from '../support/api.js';
import { days, HOUR_MS, START, watched } from '../support/sessions.js';

const near = (value) => expect.closeTo(value, 1.5);
const ask = (question, store, given) => question.ask({ store, settings }, given);
/** Half of the traffic gets this version, which is 0.3 worse. */
const bad = (version, changes) => (n) => ({ ...(n % 2 && { version, drop: 0.3 }), ...changes });
const FAILED = { type: 'reflection_failed', reason: 'context_overflow', helpfulness: null, clarity: null };

describe('an incident', () => {
  it('ends without a recovery when the rubric is edited', async () => {
    const { store, alertsAfter } = await watched();
    await alertsAfter(days(0, 3), days(3, 5, bad('v3')), days(5, 8, bad('v3', { judge: 'edited' })));
    expect((await ask(alerts, store, { state: 'ended' })).rows).toMatchObject([
      {
        slice: { version: 'v3' },
        recovered_at: null,
        ended_at: expect.stringMatching(/^2026-03-07/),
        end_reason: 'judge_changed',
        state_text: expect.stringMatching(
          /^It ended without a recovery on Saturday .* The judge has changed/,
        ),
      },
    ]);
  });

  it('follows its users to an equally bad version, alerts for a worse one, and recovers only when they score well', async () => {
    const { store, alertsAfter } = await watched();
    await alertsAfter(days(0, 3), days(3, 5, bad('v3')));
    await alertsAfter(days(5, 6, bad('v4')));
    const [open, ...others] = await alertsAfter(days(6, 9, bad('v4')));
    expect([open, others]).toMatchObject([
      {
        slice: { version: 'v3' },
        successors: [{ version: 'v4' }],
        ended_at: null,
        current_mean: near(0.45),
        state_text:
          'It went on with version v4. It is now 0.45, over 48 sessions since Tuesday 00:00 (10 March, UTC).',
      },
      [],
    ]);
    expect((await ask(replies, store, { alert: open.alert_id, where: ['version=v4'] })).total).toBe(4 * 48);
    const [{ days: chart }] = await readIncidents(store, { judge: '', app: '', model: '' });
    expect(chart.at(-1).mean).toEqual(near(0.45));

    const worse = (n) => (n % 2 ? { version: 'v5', drop: 0.6 } : {});
    expect(await alertsAfter(days(9, 11, worse), days(11, 14))).toMatchObject([
      { slice: { version: 'v5' }, end_reason: 'recovered', current_mean: null },
      {
        slice: { version: 'v3' },
        end_reason: 'recovered',
        recovered_at: expect.stringMatching(/^2026-03-1[34]/),
      },
    ]);
  });

  it('ends without a recovery when its users stop coming', async () => {
    const { alertsAfter } = await watched();
    const german = (n) => ({ drop: n % 3 ? 0 : 0.3 });
    expect(
      await alertsAfter(
        days(0, 3),
        days(3, 5, german),
        days(5, 8, () => ({ tags: { language: 'en' } })),
      ),
    ).toMatchObject([{ slice: { language: 'de' }, end_reason: 'no_traffic', recovered_at: null }]);
  });

  it.each([
    ['some', (n) => n % 10 < 3, {}],
    ['all', () => true, {}],
    ["one language's", (n) => n % 3 === 0, { language: 'de' }],
  ])('is raised when the judge fails on %s replies', async (_, fails, slice) => {
    const { store, alertsAfter } = await watched();
    const found = await alertsAfter(
      days(0, 3),
      days(3, 6, (n) => (fails(n) ? FAILED : {})),
    );
    expect(found).toMatchObject([
      {
        metric: 'failure_share',
        slice,
        baseline_mean: 0,
        ended_at: null,
        text: expect.stringMatching(
          /^The share of replies that the judge fails on in support rose from 0% to \d+%.* context_overflow \(0% to/,
        ),
      },
    ]);
    const alert = found[0].alert_id;
    const row = (await ask(compare, store, { alert })).rows.find(({ metric }) => metric === 'failure_share');
    expect(row).toMatchObject({ after: found[0].recent_mean, finding: 'worse' });
    expect(row.examples.map((id) => fails(Number(id.slice(1))))).toEqual([true, true, true]);
    expect((await ask(replies, store, { alert, limit: 1 })).rows).toMatchObject([{ reason: FAILED.reason }]);
    expect(await alertsAfter(days(6, 9))).toMatchObject([{ end_reason: 'recovered' }]);
  });

  it.each([
    ['a tag', { tags: { language: 'de' } }],
    ['a model', { model: 'm2' }],
  ])('of %s that is used only in office hours stays open through the nights', async (_, dimension) => {
    const office = (drop) => (n) => ({
      tags: {},
      ...(n % 96 >= 32 && n % 96 < 72 && n % 4 > 0 && { ...dimension, drop }),
    });
    const busy = (from, until, drop) =>
      [0, 1, 2].flatMap((copy) =>
        days(from, until, (n) => ({ ...office(drop)(n), event_id: `${copy}-${n}` })),
      );
    const { alertsAfter } = await watched();
    expect(await alertsAfter(busy(0, 3, 0), busy(3, 7, 0.3))).toMatchObject([{ ended_at: null }]);
  });

  it('recovers once a redrive has replaced the failures', async () => {
    const { alertsAfter } = await watched();
    await alertsAfter(
      days(0, 3),
      days(3, 4, (n) => (n % 2 ? FAILED : {})),
    );
    expect(await alertsAfter(days(3, 5))).toMatchObject([
      { metric: 'failure_share', end_reason: 'recovered' },
    ]);
  });

  it('does not recover while most of its users score badly under a new tag value', async () => {
    const { alertsAfter } = await watched();
    const moved = (n) => (n % 5 ? { tags: { language: 'fr' }, drop: 0.3 } : {});
    expect(
      await alertsAfter(
        days(0, 3),
        days(3, 5, () => ({ drop: 0.3 })),
        days(5, 9, moved),
      ),
    ).toMatchObject([{ ended_at: null }]);
  });

  it.each([2, 11])(
    'does not recover because the judge now fails on the bad replies, one in %i',
    async (every) => {
      const { alertsAfter } = await watched();
      const some = (changes) => (n) => (n % every === 0 ? changes : {});
      expect(
        await alertsAfter(days(0, 14), days(14, 21, some({ drop: 0.7 })), days(21, 26, some(FAILED))),
      ).toMatchObject([
        { metric: 'failure_share', ended_at: null },
        { metric: 'helpfulness', ended_at: null },
      ]);
    },
  );

  it("names its own document and failed tool, and not another incident's concern or one that came with the mix", async () => {
    const { store, alertsAfter } = await watched();
    const session = (n, { german, all }) => {
      const plan = n % 5 < (all ? 3 : 1) ? 'trial' : 'pro';
      const isGerman = n % 3 === 0;
      return {
        user_id: all ? 'leaver' : 'other',
        tags: { language: isGerman ? 'de' : 'en', plan },
        drop: (german && isGerman ? 0.3 : 0) + (all ? 0.2 : 0),
        concerns: [...(german && isGerman ? ['cut_off'] : []), ...(plan === 'trial' ? ['refusal'] : [])],
        documents: [
          { id: all ? 'kb/refunds-2023' : 'kb/refunds', text: '' },
          { id: `kb/${n % 40}`, text: '' },
        ],
        tool_calls: [
          { name: 'lookup', arguments: '', result: null, failed: Boolean(all) },
          { name: 'greet', arguments: '', result: '', failed: false },
        ],
      };
    };
    const [whole, german] = await alertsAfter(
      days(0, 4, (n) => session(n, {})),
      days(4, 7, (n) => session(n, { german: true })),
      days(7, 8, (n) => session(n, { german: true, all: true })),
    );
    expect(german).toMatchObject({
      slice: { language: 'de' },
      concerns: [{ concern: 'cut_off' }],
      causes: [],
    });
    expect(whole).toMatchObject({
      slice: {},
      concerns: [],
      text: expect.stringContaining(
        'What grew: the document kb/refunds-2023 (0% to 100%), failures of the tool lookup (0% to 100%).',
      ),
    });
    const compared = await ask(compare, store, { alert: whole.alert_id });
    expect([compared.causes, compared.rows.filter(({ metric }) => metric.startsWith('concern'))]).toEqual([
      whole.causes,
      [],
    ]);
    const weeks = await ask(compare, store, { weeks: ['2026-03-02', '2026-03-09'] });
    expect(weeks.rows.flatMap(({ metric }) => metric.match(/^concern:.*/) ?? [])).toEqual([
      'concern:cut_off',
    ]);

    await erase(store, userHash('leaver'));
    expect((await readAlerts(store))[0].causes.map(({ name }) => name)).toEqual(['[erased]', 'lookup']);
  });

  it('takes no document for new because the text of its baseline has expired', async () => {
    const { alertsAfter } = await watched();
    const documents = [{ id: 'kb/refunds', text: '' }];
    expect(
      await alertsAfter(
        days(0, 3, () => ({ input_text: null })),
        days(3, 4, () => ({ drop: 0.3, documents })),
      ),
    ).toMatchObject([{ causes: [] }]);
  });
});

describe('the hours that are checked', () => {
  it('end at the clock, and go on from there', async () => {
    const { store, watcher, record, aggregate } = await watched();
    await record([...days(0, 3), ...days(3, 5, bad('v3'))]);
    await aggregate();
    await watcher.check(START / HOUR_MS + 72);
    expect(await readAlerts(store)).toEqual([]);
    await watcher.check(START / HOUR_MS + 120);
    expect(await readAlerts(store)).toMatchObject([{ ended_at: null }]);
    await watcher.check(START / HOUR_MS + 30 * 24);
    expect(await readAlerts(store)).toMatchObject([{ end_reason: 'no_traffic' }]);
  });

  it("leave out a judge's import until it has finished", async () => {
    const { store, watcher, alertsAfter } = await watched();
    const isLarge = ({ event_id }) => Number(event_id.slice(1)) % 2 === 0;
    const all = days(0, 9, (n) => ({ drop: (n % 2 ? 0.3 : 0) + (n >= 7 * 96 ? 0.3 : 0) }));
    await asBackfill(
      (work) => work(store),
      all[0].judge,
      async () => {
        expect(await alertsAfter(all.filter((one, at) => at < 3 * 96 || !isLarge(one)))).toEqual([]);
        expect(await alertsAfter(all)).toEqual([]);
      },
    );
    await watcher.check();
    expect(await readAlerts(store)).toMatchObject([{ since: '2026-03-09T00:00:00.000Z' }]);
  });
});

describe('compare', () => {
  async function compared(results, request) {
    const { store, record, aggregate } = await watched();
    await record(results.flat());
    await aggregate();
    return ask(compare, store, request);
  }
  const WEEKS = { weeks: ['2026-03-02', '2026-03-09'] };
  const VERSIONS = { by: 'version', a: 'v2', b: 'v3' };

  it('does not put a stale document that is a new tag value down to mix', async () => {
    const tagged = (first, drop) => (n) => ({
      tags: { document: n % 8 ? `d${n % 8}` : first },
      drop: n % 8 ? 0 : drop,
    });
    const result = await compared([days(0, 2, tagged('fresh', 0)), days(7, 9, tagged('stale', 0.56))], WEEKS);
    expect(result.rows[0]).toMatchObject({
      change: expect.closeTo(-0.07, 2),
      mix: expect.closeTo(0, 2),
      unmatched: expect.closeTo(-0.07, 2),
      finding: 'no clear change in matched sessions',
    });
    expect(result.notes[1]).toMatch(
      /^24 of the second side's 192 sessions have no match.* mean is 0\.1\d+,.* They have document stale\.$/,
    );
    expect(describeComparison(result, [])).toMatch(
      /-0\.0\d+ +192 \/ 192 +no clear change in matched sessions/,
    );
  });

  it('says when a side has too little data', async () => {
    const [one] = days(7, 8, () => ({ drop: 0.3 }));
    expect((await compared([days(0, 1), one], WEEKS)).rows[0].finding).toBe('too little data');
  });

  it('compares two versions in the days that they shared, also during a rollout', async () => {
    const share = (every, drop) => (n) => ({ version: every(n) ? 'v3' : 'v2', drop });
    const result = await compared(
      [
        days(0, 3),
        days(
          3,
          5,
          share((n) => n % 10 === 0, 0),
        ),
        days(
          5,
          7,
          share((n) => n % 10 > 0, 0.15),
        ),
        days(
          7,
          10,
          share(() => true, 0.15),
        ),
      ],
      VERSIONS,
    );
    expect(result.rows[0]).toMatchObject({
      like_for_like: near(0),
      before_sessions: 193,
      finding: 'no clear change',
    });
    expect(result.notes).toEqual([
      'These figures cover only the 4 days that the two shared, from 2026-03-05 to 2026-03-08.',
    ]);
  });

  it('says that time is in the figures if one version replaced the other', async () => {
    const result = await compared(
      [days(0, 5, (n) => (n < 240 ? {} : { version: 'v3', drop: 0.1 }))],
      VERSIONS,
    );
    expect(result).toMatchObject({
      rows: [{ before_sessions: 240, finding: 'worse' }, {}],
      notes: [expect.stringMatching(/^The two did not run side by side, so anything else that changed/)],
    });
  });
});
