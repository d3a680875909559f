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
