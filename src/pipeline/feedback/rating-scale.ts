import type { RatedMetric } from '../../contract/feedback.js';

/** What the keys 1 to 5 mean. The terminal and the dashboard show the same words, because their ratings are pooled. */
export const RATING_SCALE: Record<RatedMetric, { question: string; levels: string[] }> = {
  helpfulness: {
    question: 'How helpful is the reply?',
    levels: ['useless', 'misses the point', 'partly', 'small flaws', 'fully'],
  },
  clarity: {
    question: 'How clear is the reply?',
    levels: ['not at all', 'confused', 'takes effort', 'small lapses', 'fully'],
  },
};
