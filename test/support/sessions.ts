import { readAlerts } from '../../src/pipeline/alerts/alerts.js';
import { Watcher } from '../../src/pipeline/alerts/watcher.js';
import { event } from './conversations.js';
import { migratedStore, resultOf } from './store.js';

export const [HOUR_MS, DAY_MS] = [3_600_000, 86_400_000];
/** A Monday. */
export const START = Date.parse('2026-03-02');
const BASE = await resultOf(event(0, { app: 'support', model: 'm1' }));

/** One result every 15 minutes from day `from` up to day `until`, with scores that vary a little about 0.75. */
export function days(from, until, changes = () => ({})) {
  return Array.from({ length: (until - from) * 96 }, (_, at) => {
    const n = from * 96 + at;
    const { drop = 0, ...changed } = changes(n);
    return {
      ...BASE,
      event_id: `e${n}`,
      occurred_at: new Date(START + (n * HOUR_MS) / 4).toISOString(),
      helpfulness: 0.7 + (n % 11) / 100 - drop,
      clarity: 0.7 + (n % 13) / 100,
      version: 'v2',
      tags: { language: n % 3 === 0 ? 'de' : 'en' },
      ...changed,
    };
  });
}

/** Half of the traffic gets v3, whose German replies are cut off. */
export function badRelease(n) {
  const version = n % 2 === 0 ? 'v3' : 'v2';
  return n % 6 === 0 ? { version, drop: 0.3, concerns: ['cut_off'] } : { version };
}

/** A store whose `alertsAfter` stores results, checks them, and gives all its alerts. */
export async function watched() {
  const { store, record, aggregate } = await migratedStore();
  const watcher = new Watcher(store, 'https://quality.example/');
  async function alertsAfter(...batches) {
    await record(batches.flat());
    await aggregate();
    await watcher.check();
    return readAlerts(store);
  }
  return { store, record, aggregate, watcher, alertsAfter };
}
