import { RATING_SCALE } from '../../contract/feedback.js';
import { correctedBetween } from '../../pipeline/feedback/corrected.js';
import {
  describeProgress,
  nextToReview,
  type Queued,
  type QueueFilter,
} from '../../pipeline/feedback/queue.js';
import type { Store } from '../../platform/store/store.js';
import type { Review } from './responses.js';

/** A reply that one browser shows is kept from the others for this long. */
const HELD_MS = 600_000;
const MAX_HELD = 20;

const keyOf = (one: Queued): string =>
  JSON.stringify([one.app, 'turns' in one ? [one.session_id] : one.event_id]);

/** Builds the function that gives each browser the next reply that no other is showing. */
export function reviewer(): (store: Store, filter: QueueFilter, browser: string) => Promise<Review> {
  const held = new Map<string, { key: string; until: number }>();
  return async (store, filter, browser) => {
    for (const [other, { until }] of held)
      if (other === browser || until < Date.now() || held.size > MAX_HELD) held.delete(other);
    held.set(browser, { key: '', until: Date.now() + HELD_MS });
    const { replies, progress, why_empty } = await nextToReview(store, filter, held.size);
    const taken = new Set([...held.values()].map(({ key }) => key));
    const reply = replies.find((one) => !taken.has(keyOf(one))) ?? replies[0] ?? null;
    if (reply) held.set(browser, { key: keyOf(reply), until: Date.now() + HELD_MS });

    const week = progress?.needed === 0 && { from: progress.week_start, to: progress.week_start };
    const corrected = week ? await correctedBetween(store, week) : [];
    const figures = corrected.flatMap(({ app, judge, metric, corrected: value, low, high }) =>
      app === progress?.app &&
      judge === progress.judge &&
      value !== null &&
      low !== null &&
      high !== null &&
      (metric === 'resolution') === Boolean(filter.sessions)
        ? `${metric} is ${value.toFixed(2)} (${low.toFixed(2)} to ${high.toFixed(2)})`
        : [],
    );
    const figure = figures.length > 0 ? `On people's scale, ${figures.join(', and ')}.` : null;
    return {
      reply,
      progress: progress && { ...progress, text: describeProgress(progress), figure },
      scale: RATING_SCALE,
      why_empty,
    };
  };
}
