import { expect, it, vi } from 'vitest';
import { Metrics } from '../../src/platform/runtime/metrics.js';
import { Store } from '../../src/platform/store/store.js';
import { measureScores } from '../../src/queries/scores.js';
import { serveStore } from '../support/api.js';
import { DAY_MS, days, START } from '../support/sessions.js';
import { migratedStore } from '../support/store.js';

async function scoresAt(store, now) {
  const metrics = new Metrics();
  await measureScores(store, metrics, now);
  const { values } = await metrics.score.get();
  return {
    scores: Object.fromEntries(
      values.map(({ labels, value }) => [`${labels.app} ${labels.metric}`, +value.toFixed(6)]),
    ),
    leftOut: (await metrics.scoresLeftOut.get()).values[0].value,
  };
}

it('gives Prometheus the means of the last 24 hours, for at most 1,000 series', async () => {
  const { store, record } = await migratedStore();
  const scores = (n) => ({
    helpfulness: n > 96 && n <= 192 ? 0.25 + (n % 2) / 2 : 1,
    clarity: 0.9,
    alignment_score: 1,
    confidence: 0.3,
    criteria_scores: n % 2 ? { tone: 0.2, confidence: 0.6 } : {},
  });
  await record(days(0, 3, scores));
  const now = START + 2 * DAY_MS;
  const support = {
    'support helpfulness': 0.5,
    'support clarity': 0.9,
    'support alignment': 1,
    'support confidence': 0.3,
    'support tone': 0.2,
    'support criterion:confidence': 0.6,
  };
  expect(await scoresAt(store, now)).toEqual({ scores: support, leftOut: 0 });
  expect((await scoresAt(store, now + 3 * DAY_MS)).scores).toEqual({});

  const [one] = days(2, 3);
  await record(Array.from({ length: 300 }, (_, n) => ({ ...one, app: `app ${n}` })));
  const crowded = await scoresAt(store, now);
  expect([Object.keys(crowded.scores).length, crowded.leftOut]).toEqual([1000, 206]);
  expect(crowded.scores).toMatchObject(support);
});

it.each(['api/weekly', 'dashboard/choices'])(
  'runs no query for a request to %s whose client has gone',
  async (path) => {
    const { store } = await migratedStore();
    const { url, get } = await serveStore(store);
    // The engine gives all clients one query at a time, so this one keeps the others waiting.
    const busy = store.forClients().rows('SELECT sleep(2)');
    const asked = vi.spyOn(Store.prototype, 'rows');
    const leaving = new AbortController();
    const requests = Array.from({ length: 20 }, () => fetch(`${url}/${path}`, leaving).catch(() => 'left'));
    await expect.poll(() => asked.mock.calls.length).toBe(20);
    leaving.abort();
    await Promise.all([busy, ...requests]);
    expect(await get(path)).not.toHaveProperty('error');
    expect(asked.mock.settledResults.slice(0, 20).map(({ type }) => type)).toEqual(
      Array(20).fill('rejected'),
    );
    asked.mockRestore();
  },
);
