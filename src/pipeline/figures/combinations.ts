import { byGroup } from '../../platform/runtime/groups.js';
import { countSessions, type Sums } from './like-for-like.js';
import { belongsTo, isTag, SUBJECT, type Slice } from './slice.js';
import { Stratifier } from './strata.js';

/** A slice, with the indexes of the combinations that belong to it. */
export interface IndexedSlice {
  slice: Slice;
  combinations: number[];
}

/** Numbers the combinations of dimensions that sessions have had, and groups them into slices. */
export class Combinations {
  readonly combinations: Slice[] = [];
  readonly #blocks: number[] = [];
  readonly stratifier = new Stratifier(this.combinations, this.#blocks);
  readonly whole: IndexedSlice = { slice: new Map(), combinations: [] };
  /** The slices of one model, or of one version. */
  readonly releases: IndexedSlice[] = [];
  readonly #indexes = new Map<string, number>();
  /** The slices of one dimension, by its name and value. */
  readonly #singles = new Map<string, Map<string, IndexedSlice>>();
  /** The index of each cell, by its app and id. */
  readonly #cells = new Map<string, Map<string | number, number>>();
  #cellCount = 0;

  /** The tags that can form strata. A discovered subject is not among them, because its cells correct for it. */
  get tags(): string[] {
    return [...this.#singles.keys()].filter((name) => isTag(name) && !(name === SUBJECT && this.cells > 0));
  }

  /** The number of cells, which is also the highest index of one. */
  get cells(): number {
    return this.#cellCount;
  }

  /** The index of a cell. The id 0, which stands for none, has the index 0. */
  indexOfCell(id: number | string, app = ''): number {
    if (id === 0) return 0;
    let ofApp = this.#cells.get(app);
    if (!ofApp) this.#cells.set(app, (ofApp = new Map<string | number, number>()));
    let index = ofApp.get(id);
    if (index === undefined) ofApp.set(id, (index = ++this.#cellCount));
    return index;
  }

  /** The index of the combination that `key` identifies. It is added if it is new. A block is a period of time. */
  indexOf(key: string, parse: (key: string) => Slice, block = 0): number {
    const known = this.#indexes.get(key);
    if (known !== undefined) return known;
    const dimensions = parse(key);
    const index = this.combinations.push(dimensions) - 1;
    this.#blocks.push(block);
    this.#indexes.set(key, index);
    this.whole.combinations.push(index);
    for (const [name, value] of dimensions) {
      const values = this.#singles.get(name) ?? new Map<string, IndexedSlice>();
      const single = values.get(value) ?? { slice: new Map([[name, value]]), combinations: [] };
      this.#singles.set(name, values.set(value, single));
      if (single.combinations.push(index) === 1 && (name === 'model' || name === 'version'))
        this.releases.push(single);
    }
    return index;
  }

  /** The indexes of the combinations that have these values. */
  find(slice: Slice): readonly number[] {
    const [{ combinations } = this.whole] = [...slice]
      .filter(([, value]) => value !== '')
      .map(([name, value]) => this.#singles.get(name)?.get(value) ?? { combinations: [] })
      .sort((a, b) => a.combinations.length - b.combinations.length);
    return slice.size < 2 && ![...slice.values()].includes('')
      ? combinations
      : combinations.filter((index) => belongsTo(this.combinations[index] ?? new Map(), slice));
  }

  /**
   * The whole, and each slice of one or two dimensions whose tags have `minSessions` in `sums`. A model or version
   * needs none of its own, since a new one is compared with the others. Most pairs of values are rare, so a pair is
   * grown only from a value that has enough.
   */
  slicesIn(sums: Sums, minSessions: number): IndexedSlice[] {
    const names = [...this.#singles.keys()].sort((a, b) => +isTag(b) - +isTag(a) || (a < b ? -1 : 1));
    const slices = [this.whole];
    for (const [at, name] of names.entries()) {
      for (const single of this.#singles.get(name)?.values() ?? []) {
        if (isTag(name) && countSessions(sums, single.combinations) < minSessions) continue;
        slices.push(single);
        for (const other of names.slice(at + 1)) {
          const valueOf = (index = 0): string => this.combinations[index]?.get(other) ?? '';
          for (const combinations of byGroup(single.combinations, valueOf)) {
            const value = valueOf(combinations[0]);
            if (value !== '' && (!isTag(other) || countSessions(sums, combinations) >= minSessions))
              slices.push({ slice: new Map([...single.slice, [other, value]]), combinations });
          }
        }
      }
    }
    return slices;
  }
}
