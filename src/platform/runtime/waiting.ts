/** A condition variable. `notifyAll` makes every waiter check its condition again. */
export class Notifier {
  readonly #waiters = new Set<() => void>();

  notifyAll(): void {
    for (const check of this.#waiters) check();
  }

  /** Resolves once `condition` holds, or after `ms` if given. Rejects when `signal` aborts. */
  waitUntil(condition: () => boolean, signal: AbortSignal, ms?: number): Promise<void> {
    return new Promise((resolve, reject) => {
      const finish = (): void => {
        this.#waiters.delete(check);
        signal.removeEventListener('abort', check);
        clearTimeout(timer);
        if (signal.aborted) reject(signal.reason as Error);
        else resolve();
      };
      const check = (): void => {
        if (signal.aborted || condition()) finish();
      };
      const timer = ms === undefined ? undefined : setTimeout(finish, Math.max(0, ms));
      this.#waiters.add(check);
      signal.addEventListener('abort', check);
      check();
    });
  }
}

/** Wraps `work` so that callers who arrive while it is running share that run instead of starting another. */
export function sharedCall<T>(work: () => Promise<T>): () => Promise<T> {
  let running: Promise<T> | undefined;
  return () => (running ??= work().finally(() => (running = undefined)));
}

/** Wraps `work` so that it runs one at a time. The items that callers bring during one run share the next. */
export function batched<Item, Result>(
  work: (items: Item[]) => Promise<Result>,
): (item: Item) => Promise<Result> {
  let running: Promise<unknown> = Promise.resolve();
  let next: { items: Item[]; result: Promise<Result> } | undefined;
  return (item) => {
    if (!next) {
      const items: Item[] = [];
      const result = running.then(() => {
        next = undefined;
        return work(items);
      });
      next = { items, result };
      running = result.catch(() => undefined);
    }
    next.items.push(item);
    return next.result;
  };
}
