/** A bad argument, parameter or setting. Commands exit with status 2, and routes answer 400. */
export class UsageError extends Error {}

/** An error that retrying cannot fix. It stops the process, and its message tells the operator what to do. */
export class FatalError extends Error {}

/**
 * A dependency works, but refuses this request, and will do so until a person changes something such as a
 * grant or a limit. The work is kept and tried again at long intervals, so the change needs no restart.
 */
export class RefusedError extends Error {}

/** JavaScript's built-in error types mean a bug in our code, not an outage. */
export function isBug(error: unknown): boolean {
  return [TypeError, RangeError, ReferenceError, SyntaxError].some((kind) => error instanceof kind);
}

export function messageOf(error: unknown): string {
  // A refused connection to a name with several addresses has no message of its own.
  if (error instanceof AggregateError && !error.message) return messageOf(error.errors[0]);
  return error instanceof Error ? error.message : String(error);
}

export function codeOf(error: unknown): unknown {
  return error instanceof Error && 'code' in error ? error.code : undefined;
}
