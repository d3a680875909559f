import { encodeStem, spell, type Stem } from '../text/stems.js';
import type { LinearModel } from './linear.js';
import type { Quality, QualityModel } from './quality.js';
import type { TopicFeature, TopicModel } from './topic.js';

/** The output of `npm run fit`. */
export interface Weights extends Omit<QualityModel, 'wording'> {
  topic: LinearModel<TopicFeature>;
  /** Whitespace-separated `stem:rarity:helpfulness:clarity` entries, with the numbers in thousandths. */
  stems: string;
}

export interface Model {
  quality: QualityModel;
  topic: TopicModel;
}

interface StemWeights extends Record<Quality, number> {
  rarity: number;
}

const UNIT = 1000;

export function formatStem(stem: Stem, { rarity, helpfulness, clarity }: StemWeights): string {
  return [spell(stem), ...[rarity, helpfulness, clarity].map((value) => Math.round(value * UNIT))].join(':');
}

export function loadModel({ meanRating, form, topic, stems }: Weights): Model {
  const rarities = new Map<Stem, number>();
  const wording = new Map<Stem, Record<Quality, number>>();
  for (const entry of stems.trim().split(/\s+/)) {
    const [spelling = '', rarity, helpfulness, clarity] = entry.split(':');
    const stem = encodeStem(spelling);
    rarities.set(stem, Number(rarity) / UNIT);
    wording.set(stem, { helpfulness: Number(helpfulness) / UNIT, clarity: Number(clarity) / UNIT });
  }
  return { quality: { meanRating, form, wording }, topic: { rarities, odds: topic } };
}
