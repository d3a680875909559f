import { createHash } from 'node:crypto';

/** A seeded random generator, so that every run gives the same results. */
export class SeededRandom {
  #draws = 0;

  constructor(private readonly seed: string) {}

  fraction(): number {
    return createHash('sha256').update(`${this.seed}/${this.#draws++}`).digest().readUInt32BE() / 2 ** 32;
  }

  /** A whole number from `least` to `most`, both included. */
  between(least: number, most: number): number {
    return least + Math.floor(this.fraction() * (most - least + 1));
  }

  pick<Item>(items: readonly Item[]): Item {
    const item = items[this.between(0, items.length - 1)];
    if (item === undefined) throw new RangeError('There is nothing to pick from.');
    return item;
  }
}
