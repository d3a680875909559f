import type { LinearModel } from './linear.js';
import type { Quality, QualityModel } from './quality.js';
import type { TopicFeature, TopicModel } from './topic.js';

/** What fitting produces. */
export interface Weights extends Omit<QualityModel, 'wording'> {
  topic: LinearModel<TopicFeature>;
  /** Entries of `stem:rarity:helpfulness:clarity`, in thousandths, with white space between them. */
  stems: string;
}

export interface Model {
  quality: QualityModel;
  topic: TopicModel;
}

export interface StemWeights extends Record<Quality, number> {
  rarity: number;
}

const UNIT = 1000;

export function formatStem(stem: string, { rarity, helpfulness, clarity }: StemWeights): string {
  return [stem, ...[rarity, helpfulness, clarity].map((value) => Math.round(value * UNIT))].join(':');
}

export function loadModel({ meanRating, form, topic, stems }: Weights): Model {
  const rarities = new Map<string, number>();
  const wording = new Map<string, Record<Quality, number>>();
  for (const entry of stems.trim().split(/\s+/)) {
    const [stem = '', rarity, helpfulness, clarity] = entry.split(':');
    rarities.set(stem, Number(rarity) / UNIT);
    wording.set(stem, { helpfulness: Number(helpfulness) / UNIT, clarity: Number(clarity) / UNIT });
  }
  return { quality: { meanRating, form, wording }, topic: { rarities, odds: topic } };
}
