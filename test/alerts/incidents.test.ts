import { describe, expect, it, vi } from 'vitest';
import { sidesOf } from '../../src/pipeline/alerts/alerts.js';
import { compare } from '../../src/pipeline/figures/compare.js';
import { migrate } from '../../src/platform/store/migrations.js';
import { badRelease, days, watched } from '../support/sessions.js';

describe('an incident', () => {
  it('raises one alert that names its slice, recovers after a rollback, and is the same in a replay', async () => {
    const { store, alertsAfter } = await watched();
    expect(await alertsAfter(days(0, 3))).toEqual([]);
    const alerts = await alertsAfter(days(3, 5, badRelease));
    expect(alerts).toMatchObject([
      {
        scope: 'app',
        key: 'support',
        app: 'support',
        slice: { version: 'v3', language: 'de' },
        url: `https://quality.example/?alert=${alerts[0].alert_id}`,
        recovered_at: null,
        text:
          'Helpfulness in support fell from 0.75 to 0.45 for version v3 and language de, since Thursday 00:00 (5 March, UTC). ' +
          'What grew: cut_off (0% to 100% of replies).',
      },
    ]);
    const [{ baseline_mean, recent_mean, recent_sessions, like_for_like, alert_id }] = alerts;
    expect((await compare(store, sidesOf(alerts[0]))).rows[0]).toMatchObject({
      before: baseline_mean,
      after: recent_mean,
      after_sessions: recent_sessions,
      like_for_like,
    });

    // Everyone gets v3, which makes the app's mean fall further, but is the same incident.
    const everyone = (n) => ({ version: 'v3', drop: n % 3 === 0 ? 0.3 : 0 });
    expect(await alertsAfter(days(5, 7, everyone))).toMatchObject([
      { alert_id, text: alerts[0].text, ended_at: null },
    ]);
    const [recovered, ...others] = await alertsAfter(days(7, 10));
    expect([recovered.alert_id, recovered.recovered_at > '2026-03-09', others]).toEqual([alert_id, true, []]);

    const file = [days(0, 3), days(3, 5, badRelease), days(5, 7, everyone), days(7, 10)];
    const replay = await watched();
    const expected = [{ ...recovered, raised_at: expect.any(String) }];
    expect(await replay.alertsAfter(...file)).toEqual(expected);
    expect(await replay.alertsAfter(...file)).toEqual(expected);
  });

  it('is found in a criterion, recovers when the scores are back, and can happen again', async () => {
    const { alertsAfter } = await watched();
    const tone = (drop) => (n) => ({
      model: `m${n % 2}`,
      criteria_scores: { tone: 0.8 + (n % 7) / 100 - (n % 2) * drop },
    });
    const alerts = await alertsAfter(
      days(0, 2, tone(0)),
      days(2, 3, tone(0.3)),
      days(3, 5, tone(0)),
      days(5, 6, tone(0.3)),
    );
    const incident = { metric: 'tone', scope: 'model', key: 'm1', slice: { model: 'm1' } };
    expect(alerts).toMatchObject([
      { ...incident, since: '2026-03-07T00:00:00.000Z', recovered_at: null },
      {
        ...incident,
        since: '2026-03-04T00:00:00.000Z',
        recovered_at: expect.stringMatching(/^2026-03-0[56]/),
      },
    ]);
  });

  it("does not hide a later bad release, or spoil the next incident's baseline", async () => {
    const { alertsAfter } = await watched();
    const lower =
      (drop, version = 'v2') =>
      () => ({ drop, version });
    const alerts = await alertsAfter(
      days(0, 2),
      days(2, 4, lower(0.5)),
      days(4, 6),
      days(6, 9, lower(0.1)),
      days(9, 10, lower(0.4, 'v3')),
    );
    const level = (mean) => expect.closeTo(mean, 1);
    expect(alerts).toMatchObject([
      { slice: { version: 'v3' }, baseline_mean: level(0.65), recent_mean: level(0.35), recovered_at: null },
      { slice: {}, baseline_mean: level(0.75), recent_mean: level(0.65), recovered_at: null },
      { slice: {}, recent_mean: level(0.25), recovered_at: expect.any(String) },
    ]);
  });

  it('is looked for only in the weeks that a late event can affect', async () => {
    const { store, alertsAfter } = await watched();
    await alertsAfter(days(0, 1));
    const rows = vi.spyOn(store, 'rows');
    await alertsAfter([{ ...days(0, 1)[0], occurred_at: '2001-01-03T00:00:00.000Z' }]);
    const loaded = rows.mock.calls.filter(([query]) => query.includes("One week's sessions by hour"));
    expect(loaded.map(([, { week }]) => week)).toEqual(['2001-01-01']);
  });

  it('is not raised by a campaign, one long bad session or a new judge, which is listed as not watched', async () => {
    const { watcher, alertsAfter } = await watched();
    const plans = (every) => (n) =>
      n % every === 0 ? { tags: { plan: 'trial' }, drop: 0.3 } : { tags: { plan: 'pro' } };
    const bot = days(2, 4, (n) => ({
      event_id: `bot${n}`,
      session_id: 'bot',
      drop: 0.7,
      tags: { plan: 'pro' },
    }));
    expect(await alertsAfter(days(0, 2, plans(10)), days(2, 4, plans(2)), bot)).toEqual([]);
    expect(await watcher.notWatched()).toEqual([]);
    expect(await alertsAfter(days(4, 5, () => ({ judge: 'another', drop: 0.4 })))).toEqual([]);
    expect(await watcher.notWatched()).toMatchObject([
      {
        judge: 'another',
        app: 'support',
        reason: expect.stringMatching(/72 of the 100 sessions.*judge has changed/),
      },
    ]);
  });

  it('that an earlier release raised for a model is not raised again', async () => {
    const { store, record, alertsAfter } = await watched();
    const [{ judge }] = days(0, 1);
    const since = '2026-03-04T00:05:00.000Z';
    await store.insert('alert_rows', [
      {
        alert_id: 'old',
        judge,
        scope: 'model',
        key: 'm1',
        metric: 'helpfulness',
        since,
        noticed_at: '2026-03-04T20:35:00Z',
      },
    ]);
    await record(days(0, 2));
    await store.run('DELETE FROM schema_migrations WHERE version = 14');
    await migrate(store);
    expect(await alertsAfter(days(2, 5, () => ({ drop: 0.3 })))).toMatchObject([
      { alert_id: 'old', app: 'support', slice: { model: 'm1' }, recovered_at: null },
    ]);
  });
});
