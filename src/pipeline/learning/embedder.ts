import { createHash } from 'node:crypto';
import type { Embeddings } from '../../judges/llm/embeddings.js';
import type { Priority } from '../../platform/remote/rate-limiter.js';
import { contentWords } from './words.js';

const DIMENSIONS = 256;

/** Turns texts into vectors, which ClickHouse then compares by cosine. */
export interface Embedder {
  /** Vectors from embedders with different names are never compared. */
  name: string;
  batchSize: number;
  /** Computing a vector is quicker than looking it up. */
  isLocal?: boolean;
  /** The minimum similarity to merge two insights, to match an insight, and to match its source request (cue). */
  thresholds: { merge: number; insight: number; cue: number };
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

/** The thresholds suit all-MiniLM-L6-v2. */
export function embeddingModel(embeddings: Embeddings): Embedder {
  return {
    name: `model:${embeddings.options.model}`,
    batchSize: 64,
    thresholds: { merge: 0.55, insight: 0.35, cue: 0.55 },
    embed: (texts, signal, priority) => embeddings.embed(texts, signal, priority),
  };
}
