import { isTag, type Slice } from './slice.js';
import { Stratifier } from './strata.js';

/** A slice, with the indexes of the combinations that belong to it. */
export interface IndexedSlice {
  slice: Slice;
  combinations: number[];
}

/** Numbers the combinations of dimensions that sessions have had, and groups them into slices. */
export class Combinations {
  readonly combinations: Slice[] = [];
  readonly stratifier = new Stratifier(this.combinations);
  readonly tags = new Set<string>();
  /** The whole, and then every slice of one or two dimensions. */
  readonly slices: IndexedSlice[] = [];
  /** The slices of one model, or of one version. */
  readonly releases: IndexedSlice[] = [];
  readonly #indexes = new Map<string, number>();
  readonly #slicesByKey = new Map<string, IndexedSlice>();

  /** The index of the combination that `key` identifies. It is added if it is new. */
  indexOf(key: string, parse: (key: string) => Slice): number {
    const known = this.#indexes.get(key);
    if (known !== undefined) return known;
    const dimensions = parse(key);
    const index = this.combinations.push(dimensions) - 1;
    this.#indexes.set(key, index);
    const entries = [...dimensions];
    this.#sliceOf([]).combinations.push(index);
    for (const [at, entry] of entries.entries()) {
      if (isTag(entry[0])) this.tags.add(entry[0]);
      this.#sliceOf([entry]).combinations.push(index);
      for (const other of entries.slice(at + 1)) this.#sliceOf([entry, other]).combinations.push(index);
    }
    return index;
  }

  /** Undefined if no combination has these values. */
  find(slice: Slice): IndexedSlice | undefined {
    return this.#slicesByKey.get(keyOf([...slice]));
  }

  #sliceOf(entries: [string, string][]): IndexedSlice {
    const key = keyOf(entries);
    let indexed = this.#slicesByKey.get(key);
    if (!indexed) {
      indexed = { slice: new Map(entries), combinations: [] };
      this.#slicesByKey.set(key, indexed);
      this.slices.push(indexed);
      if (entries.length === 1 && (indexed.slice.has('model') || indexed.slice.has('version')))
        this.releases.push(indexed);
    }
    return indexed;
  }
}

function keyOf(entries: [string, string][]): string {
  return JSON.stringify(entries.sort(([a], [b]) => (a < b ? -1 : 1)));
}
