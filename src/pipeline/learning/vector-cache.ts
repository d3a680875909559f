import { setImmediate as nextTurn } from 'node:timers/promises';
import { unitVector } from '../../platform/statistics/vectors.js';
import type { Learner } from './learner.js';
import { vectorsOf, type UsersText } from './vectors.js';

/** 64 MB of vectors. The lesson index keeps its own for as long as it needs them. */
const MAX_NUMBERS = 16_000_000;
const TEXTS_AT_ONCE = 200;

/** Keeps recently used vectors in memory, scaled to length 1 so that a dot product is their cosine. */
export class VectorCache {
  readonly #vectors = new Map<string, Float32Array>();
  #numbers = 0;

  async of(
    learner: Learner,
    texts: readonly UsersText[],
    ofIndex?: ReadonlyMap<string, Float32Array>,
  ): Promise<Map<string, Float32Array>> {
    const found = new Map<string, Float32Array>();
    const missing = new Map<string, UsersText>();
    for (const text of texts) {
      const known = ofIndex?.get(text.text_id) ?? this.#vectors.get(text.text_id);
      if (known) found.set(text.text_id, known);
      else missing.set(text.text_id, text);
    }
    const wanted = [...missing.values()];
    for (let from = 0; from < wanted.length; from += TEXTS_AT_ONCE) {
      for (const [id, vector] of await vectorsOf(learner, wanted.slice(from, from + TEXTS_AT_ONCE)))
        found.set(id, this.#keep(id, unitVector(vector)));
      // Other requests are answered in between.
      await nextTurn();
    }
    return found;
  }

  #keep(id: string, vector: Float32Array): Float32Array {
    if (!this.#vectors.has(id)) this.#numbers += vector.length;
    this.#vectors.set(id, vector);
    for (const [oldest, { length }] of this.#numbers > MAX_NUMBERS ? this.#vectors : []) {
      if (this.#numbers <= 0.9 * MAX_NUMBERS) break;
      this.#vectors.delete(oldest);
      this.#numbers -= length;
    }
    return vector;
  }
}
