import { createHash } from 'node:crypto';
import { analyse } from '../../judges/built-in/text/analysis.js';
import { languageOf } from '../../judges/built-in/text/language.js';
import type { Embeddings } from '../../judges/llm/embeddings.js';
import type { LocalModel } from '../../platform/embedding/local-model.js';
import type { Priority } from '../../platform/remote/rate-limiter.js';
import { cosine, unitVector } from '../../platform/statistics/vectors.js';
import { contentWords } from './words.js';

const DIMENSIONS = 256;
/** They suit all-MiniLM-L6-v2. */
const MODEL_THRESHOLDS = { merge: 0.55, insight: 0.35, cue: 0.55 };

/** Turns texts into vectors, which ClickHouse then compares by cosine. */
export interface Embedder {
  /** Vectors from embedders with different names are never compared. */
  name: string;
  batchSize: number;
  /** Computing a vector is quicker than looking it up. */
  isLocal?: boolean;
  /** The minimum similarity to merge two insights, to match an insight, and to match its source request (cue). */
  thresholds: { merge: number; insight: number; cue: number };
  /** A further condition for merging two texts whose vectors are similar enough. */
  mayMerge?: (a: string, b: string) => boolean;
  /** Whether it can be used. It must be called before `embed`. */
  load?: (priority: Priority) => Promise<boolean>;
  /** A text that the embedder refuses has no vector. */
  embed(texts: string[], signal: AbortSignal, priority: Priority): Promise<(number[] | undefined)[]>;
}

/** Hashes each word to a random direction, so cosine similarity approximates the share of common words. */
export const hashedWords: Embedder = {
  name: 'hashed-words-1',
  batchSize: 5000,
  isLocal: true,
  thresholds: { merge: 0.7, insight: 0.3, cue: 0.5 },
  embed: (texts) => Promise.resolve(texts.map(hashedVector)),
};

function hashedVector(text: string): number[] {
  const words = new Set(contentWords(text));
  const vector = new Array<number>(DIMENSIONS).fill(0);
  for (const word of words.size > 0 ? words : [text]) {
    const bits = createHash('sha256').update(word).digest();
    for (let at = 0; at < DIMENSIONS; at++)
      vector[at] = (vector[at] ?? 0) + ((bits.readUInt8(at >> 3) >> (at % 8)) & 1 ? 1 : -1);
  }
  return vector;
}

export function embeddingModel(embeddings: Embeddings): Embedder {
  return {
    name: `model:${embeddings.options.model}`,
    batchSize: 64,
    thresholds: MODEL_THRESHOLDS,
    embed: (texts, signal, priority) => embeddings.embed(texts, signal, priority),
  };
}

export function localEmbedder(model: LocalModel): Embedder {
  return {
    name: `local:${model.source.name}`,
    batchSize: 64,
    thresholds: MODEL_THRESHOLDS,
    load: (priority) => model.load(priority),
    embed: (texts, _, priority) => model.embed(texts, priority),
  };
}

/** The default model has this many dimensions. */
const ENGLISH_DIMENSIONS = 384;

/**
 * The default model knows only English, and finds any two texts in another language alike. So such texts are matched by
 * their words. A hashed vector is all but orthogonal to each of the model's, so the two kinds can be stored together.
 */
export function forEnglishOnly(model: Embedder): Embedder {
  const padded = (text: string): number[] => [
    ...hashedVector(text),
    ...new Array<number>(ENGLISH_DIMENSIONS - DIMENSIONS).fill(0),
  ];
  return {
    ...model,
    mayMerge: (a, b) =>
      isEnglish(a) ||
      cosine(unitVector(hashedVector(a)), unitVector(hashedVector(b))) >= hashedWords.thresholds.merge,
    async embed(texts, signal, priority) {
      const vectors = await model.embed(texts.filter(isEnglish), signal, priority);
      return texts.map((text) => (isEnglish(text) ? vectors.shift() : padded(text)));
    },
  };
}

/** A few words without a function word, such as "refund policy", count as English if their letters could be. */
function isEnglish(text: string): boolean {
  const language = languageOf(analyse(text));
  return language === 'english' || (language === 'latin' && !/(?![a-z])\p{L}/iu.test(text));
}
