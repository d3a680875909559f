// Narrows many lessons down to those that may match a query. Each text is reduced to the signs of its vector, one bit
// for each dimension. Two vectors differ in the more signs, the wider their angle, and bits are quick to count.
import { setImmediate as nextTurn } from 'node:timers/promises';

/** The shortlist has about this many texts. An app with no more than that is searched whole. */
const MAX_TEXTS = 3000;
/** Other requests are answered after this many texts have been added. */
const TEXTS_AT_ONCE = 1000;

type Lessons = ReadonlyMap<string, readonly { vector: Float32Array | undefined }[]>;

/** Gives the ids of the nearest lessons among those that are allowed. */
export type Shortlist = (query: Float32Array, isAllowed: (id: string) => boolean) => string[];

export async function shortlistOf(lessons: Lessons): Promise<Shortlist> {
  const ids = [...lessons.keys()];
  const groups = [...lessons.values()].map((texts) =>
    texts.flatMap(({ vector }) => (vector?.length ? [vector] : [])),
  );
  const vectors = groups.flat();
  if (vectors.length <= MAX_TEXTS) return (_, isAllowed) => ids.filter(isAllowed);

  // One app's texts lie close together, so the signs are taken around their mean.
  const centre = new Float32Array(vectors[0]?.length ?? 0);
  for (let drawn = 0; drawn < TEXTS_AT_ONCE; drawn++)
    vectors[Math.floor((drawn * vectors.length) / TEXTS_AT_ONCE)]?.forEach(
      (value, at) => ((centre[at] as number) += value / TEXTS_AT_ONCE),
    );
  const words = Math.ceil(centre.length / 32);
  function writeSigns(vector: Float32Array, into: Int32Array, from: number): Int32Array {
    for (let at = 0; at < centre.length; at++)
      if ((vector[at] as number) > (centre[at] as number))
        (into[from + (at >> 5)] as number) |= 1 << (at & 31);
    return into;
  }
  const signs = new Int32Array(words * vectors.length);
  for (const [at, vector] of vectors.entries()) {
    writeSigns(vector, signs, words * at);
    if (at % TEXTS_AT_ONCE === 0) await nextTurn();
  }
  const sizes = Int32Array.from(groups, ({ length }) => length);

  return (query, isAllowed) => {
    const asked = writeSigns(query, new Int32Array(words), 0);
    const byDistance = Array.from({ length: centre.length + 1 }, (): number[] => []);
    for (let lesson = 0, at = 0; lesson < ids.length; lesson++) {
      const until = at + words * (sizes[lesson] as number);
      byDistance[Math.min(centre.length, leastDistance(asked, signs, at, until))]?.push(lesson);
      at = until;
    }
    const nearest: string[] = [];
    let texts = 0;
    for (const lessons of byDistance)
      for (const lesson of lessons) {
        if (!isAllowed(ids[lesson] as string)) continue;
        nearest.push(ids[lesson] as string);
        if ((texts += sizes[lesson] as number) >= MAX_TEXTS) return nearest;
      }
    return nearest;
  };
}

/** The fewest signs in which `asked` differs from one of the texts between two places in `signs`. */
function leastDistance(asked: Int32Array, signs: Int32Array, from: number, until: number): number {
  let least = 32 * asked.length;
  for (let at = from; at < until;) {
    let distance = 0;
    for (let word = 0; word < asked.length; word++)
      distance += bitsIn((signs[at++] as number) ^ (asked[word] as number));
    least = Math.min(least, distance);
  }
  return least;
}

/** Adds up the bits in pairs, then in fours, and then in bytes. */
function bitsIn(word: number): number {
  const pairs = (word - ((word >>> 1) & 0x55555555)) | 0;
  const fours = (pairs & 0x33333333) + ((pairs >>> 2) & 0x33333333);
  return Math.imul((fours + (fours >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
}
