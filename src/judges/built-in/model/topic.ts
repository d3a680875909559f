import type { TextAnalysis } from '../text/analysis.js';
import type { Stem } from '../text/stems.js';
import { logistic, predict, type LinearModel } from './linear.js';

export type TopicFeature = 'covered' | 'opening' | 'dwelt' | 'rarest' | 'askedSize' | 'replySize';

/** How surprising it is to meet each common stem in a reply, in nats. Any other stem counts as RARE. */
export type Rarities = ReadonlyMap<Stem, number>;
export const RARE = 5.5;

export interface TopicModel {
  rarities: Rarities;
  odds: LinearModel<TopicFeature>;
}

const OPENING_STEMS = 12;

export function topicFeatures(
  rarities: Rarities,
  asked: TextAnalysis,
  reply: TextAnalysis,
): Record<TopicFeature, number> {
  // Squared, so that one shared rare word outweighs several that any two texts might share.
  const weightOf = (stem: Stem): number => (rarities.get(stem) ?? RARE) ** 2;
  let askedWeight = 0;
  let shared = 0;
  let dwelt = 0;
  let rarest = 0;
  for (const stem of asked.stems.keys()) {
    const weight = weightOf(stem);
    const uses = reply.stems.get(stem) ?? 0;
    askedWeight += weight;
    if (uses === 0) continue;
    shared += weight;
    dwelt += weight * Math.sqrt(uses);
    rarest = Math.max(rarest, weight);
  }
  let opening = 0;
  let position = 0;
  for (const stem of reply.stems.keys()) {
    if (position++ === OPENING_STEMS) break;
    if (asked.stems.has(stem)) opening += weightOf(stem);
  }
  return {
    covered: Math.sqrt(shared / Math.max(1, askedWeight)),
    opening: Math.log1p(opening / RARE ** 2),
    dwelt: Math.log1p(dwelt / RARE ** 2),
    rarest,
    askedSize: Math.log1p(asked.stems.size),
    replySize: Math.log1p(reply.stems.size),
  };
}

/** The probability that the reply was written for this request, given a 50% prior. */
export function onTopicProbability(
  { rarities, odds }: TopicModel,
  asked: TextAnalysis,
  reply: TextAnalysis,
): number {
  return logistic(predict(odds, topicFeatures(rarities, asked, reply)));
}
