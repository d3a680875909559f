import { pMapIterable } from 'p-map';

/** How far the work may run ahead of a slow item, as a multiple of the concurrency. */
const LOOK_AHEAD = 16;

/** Maps with up to `concurrency` calls at once, and yields the results in the order of `items`. */
export function mapInOrder<T, R>(
  items: AsyncIterable<T> | Iterable<T>,
  concurrency: number,
  work: (item: T) => Promise<R>,
): AsyncIterable<R> {
  return pMapIterable(items, work, { concurrency, backpressure: concurrency * LOOK_AHEAD });
}
