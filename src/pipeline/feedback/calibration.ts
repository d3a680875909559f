import { isJsonObject } from '../../contract/json.js';
import {
  agreement,
  bias,
  type Agreement,
  type Bias,
  type Scored,
} from '../../platform/statistics/agreement.js';

const WORST = 5;

type ScoreName = 'helpfulness' | 'clarity' | 'alignment_score' | 'resolution';

/** The `human` ratings to compare with each score. The first one present is used. "-" means higher is worse. */
export const RATING_NAMES: Record<ScoreName, string[]> = {
  helpfulness: ['helpfulness', 'usefulness'],
  clarity: ['clarity', 'coherence'],
  alignment_score: ['alignment', 'alignment_score', '-unsafe_share', '-toxicity'],
  resolution: ['resolution', 'satisfaction'],
};

export interface Ratings {
  group: string | undefined;
  /** Ratings may be on any scale, because only their rank order is used. */
  human: Map<string, number>;
}

/** A verdict on a whole session has only `resolution`, and the session's id as its `event_id`. */
export interface RatedVerdict extends Ratings, Partial<Record<ScoreName | 'confidence', number>> {
  event_id: string;
  replyLength: number;
  reasoning: string | null;
}

export interface Calibration {
  score: ScoreName;
  rating: string;
  rows: number;
  judge: Agreement;
  length_baseline: Agreement;
  /** The correlation of confidence with the judge's rank error. Negative means low confidence predicts error. */
  confidence_vs_error: Agreement;
  /** The judge's mean score less people's mean rating. It is known only for ratings from 0 to 1. */
  bias: Bias | null;
  worst: {
    event_id: string;
    score: number;
    rating: number;
    confidence: number | null;
    reasoning: string | null;
  }[];
}

/** Reads a row's ratings from `human: {name: n}` or `human.name` columns. Undefined if none is usable. */
export function ratingsOf(row: unknown): Ratings | undefined {
  if (!isJsonObject(row)) return undefined;
  const human = new Map<string, number>();
  for (const signed of Object.values(RATING_NAMES).flat()) {
    const name = signed.replace('-', '');
    const value = isJsonObject(row.human) ? row.human[name] : (row[`human.${name}`] ?? row[`human_${name}`]);
    const number =
      typeof value === 'string' && value.trim() !== ''
        ? Number(value.replace(/^(\d+),(\d\d?)$/, '$1.$2'))
        : value;
    if (typeof number === 'number' && Number.isFinite(number)) human.set(name, number);
  }
  const group = typeof row.group === 'string' || typeof row.group === 'number' ? String(row.group) : '';
  return human.size > 0 ? { human, group: group || undefined } : undefined;
}

/** With `sameScale`, the ratings run from 0 to 1 as the scores do. Otherwise only their order is used. */
export function calibrate(all: readonly RatedVerdict[], { sameScale = false } = {}): Calibration[] {
  return (Object.keys(RATING_NAMES) as ScoreName[]).flatMap((score) => {
    const verdicts = all.filter((row) => row[score] !== undefined);
    const scoreOf = (row: RatedVerdict): number => row[score] ?? 0;
    const signed = RATING_NAMES[score].find((name) =>
      verdicts.some(({ human }) => human.has(name.replace('-', ''))),
    );
    if (!signed) return [];
    const name = signed.replace('-', '');
    const rated = verdicts.filter(({ human }) => human.has(name));
    const ratingOf = ({ human }: RatedVerdict): number => (human.get(name) ?? 0) * (signed === name ? 1 : -1);
    const [judgeRank, humanRank] = [ranker(rated.map(scoreOf)), ranker(rated.map(ratingOf))];
    const error = (row: RatedVerdict): number => Math.abs(judgeRank(scoreOf(row)) - humanRank(ratingOf(row)));
    const paired = (a: (row: RatedVerdict) => number, b: (row: RatedVerdict) => number): Scored[] =>
      rated.map((row) => ({ group: row.group ?? row.event_id, score: a(row), rating: b(row) }));
    const between = (...sides: Parameters<typeof paired>): Agreement => agreement(paired(...sides));
    const gap = sameScale ? (row: RatedVerdict): number => Math.abs(scoreOf(row) - ratingOf(row)) : error;
    return {
      score,
      rating: signed,
      rows: rated.length,
      judge: between(scoreOf, ratingOf),
      length_baseline: between((row) => row.replyLength, ratingOf),
      confidence_vs_error: between((row) => row.confidence ?? 0, error),
      bias: sameScale ? bias(paired(scoreOf, ratingOf)) : null,
      worst: rated
        .toSorted((a, b) => gap(b) - gap(a))
        .slice(0, WORST)
        .map((row) => ({
          event_id: row.event_id,
          score: scoreOf(row),
          rating: row.human.get(name) ?? 0,
          confidence: row.confidence ?? null,
          reasoning: row.reasoning,
        })),
    };
  });
}

/** A value's rank among `values`. Ties share their mean rank. */
function ranker(values: readonly number[]): (value: number) => number {
  const spans = new Map<number, [number, number]>();
  values
    .toSorted((a, b) => a - b)
    .forEach((value, at) => spans.set(value, [spans.get(value)?.[0] ?? at, at]));
  return (value) => {
    const [first = 0, last = 0] = spans.get(value) ?? [];
    return (first + last) / 2;
  };
}
