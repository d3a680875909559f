import { bulkhead } from 'cockatiel';

/** How far the work may run ahead of a slow item, as a multiple of the concurrency. */
const LOOK_AHEAD = 16;

/** Maps with up to `concurrency` calls at once, and yields in the order of `items`. */
export async function* mapInOrder<T, R>(
  items: AsyncIterable<T> | Iterable<T>,
  concurrency: number,
  work: (item: T) => Promise<R>,
): AsyncGenerator<R> {
  const limit = bulkhead(concurrency, Infinity);
  const pending: Promise<R>[] = [];
  for await (const item of items) {
    const result = limit.execute(() => work(item));
    // Its failure is thrown when its turn comes.
    result.catch(() => undefined);
    pending.push(result);
    if (pending.length >= concurrency * LOOK_AHEAD) yield* pending.splice(0, 1);
  }
  yield* pending;
}
