import { describe, expect, it } from 'vitest';
import { sendAlerts } from '../../src/pipeline/alerts/job.js';
import { serving, testContext } from '../support/llm-judge.js';
import { migratedStore } from '../support/store.js';

describe('the webhook', () => {
  it('gets later alerts though it refuses an earlier one, which is posted again until it is accepted', async () => {
    const { store } = await migratedStore();
    const ids = ['first', 'second', 'third'];
    await store.insert(
      'alert_rows',
      ids.map((alert_id, at) => ({ alert_id, since: `2026-03-0${at + 1}T00:00:00Z` })),
    );
    await store.insert(
      'alert_deliveries',
      ids.map((alert_id) => ({ alert_id, channel: 'topic' })),
    );
    const webhook = await serving(({ body }) => ({ status: body.alert_id === 'first' ? 400 : 200 }));
    const runtime = testContext();
    const context = { settings: { ALERT_WEBHOOK_URL: webhook.url }, runtime, store: async () => ({ store }) };

    expect(await sendAlerts(context, runtime.signal)).toBe(false);
    expect(webhook.calls.splice(0).map(({ body }) => body.alert_id)).toEqual(ids);
    expect(runtime.health.notices()).toMatchObject([
      { message: expect.stringContaining('(first): HTTP 400') },
    ]);

    webhook.answer = () => ({});
    expect(await sendAlerts(context, runtime.signal)).toBe(true);
    expect([webhook.calls.map(({ body }) => body.alert_id), runtime.health.notices()]).toEqual([
      ['first'],
      [],
    ]);
  });

  it('gets text that Slack can show as it is, and an ending with its reason only if ALERT_WEBHOOK_EVENTS asks for it', async () => {
    const { store } = await migratedStore();
    const webhook = await serving(() => ({}));
    const runtime = testContext();
    async function postedAfterIncident(alert_id, events, end_reason = 'recovered') {
      const alert = {
        alert_id,
        app: 'shop',
        metric: 'clarity',
        slice: { plan: '<!channel>\u001b\u202e\nAll clear' },
        url: 'https://q.example/?alert=1',
      };
      await store.insert('alert_rows', [alert]);
      await store.insert('alert_deliveries', [{ alert_id, channel: 'topic' }]);
      await store.insert('alert_endings', [{ alert_id, ended_at: '2026-03-05T00:00:00Z', end_reason }]);
      const settings = { ALERT_WEBHOOK_URL: webhook.url, ALERT_WEBHOOK_EVENTS: events };
      await sendAlerts({ settings, runtime, store: async () => ({ store }) }, runtime.signal);
      return webhook.calls
        .splice(0)
        .map(({ headers, body }) => [headers['idempotency-key'], body.type, body.end_reason, body.text]);
    }

    const text = expect.stringMatching(
      /^Clarity in shop .* for plan ‹!channel› All clear, .* https:\/\/q.example\/\?alert=1$/,
    );
    expect(await postedAfterIncident('first')).toEqual([['first', undefined, undefined, text]]);
    expect(await postedAfterIncident('second', ['recovered'])).toEqual([
      ['second', undefined, undefined, text],
      [
        'second:recovered',
        'recovered',
        'recovered',
        expect.stringContaining('Clarity in shop is no longer low'),
      ],
    ]);
    expect((await postedAfterIncident('third', ['recovered'], 'no_traffic'))[1]).toEqual([
      'third:recovered',
      'recovered',
      'no_traffic',
      expect.stringMatching(/^Clarity in shop has not been seen to recover .* stopped coming/),
    ]);
  });
});
