/** The maximum backoff, as a multiple of the first delay. */
const MAX_BACKOFF_FACTOR = 8;

/** The delay between probes, and after a 429 without Retry-After. */
export function backoffMs(firstMs: number, failures: number): number {
  return firstMs * Math.min(MAX_BACKOFF_FACTOR, 2 ** failures);
}

/** Waits for work that several callers share. If `signal` aborts, this caller stops waiting and the work goes on. */
export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason as Error);
    signal.addEventListener('abort', abort);
    void work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
    if (signal.aborted) abort();
  });
}
