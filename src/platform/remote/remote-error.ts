import type { IncomingHttpHeaders } from 'node:http';

/** Each error from a remote service is classified once, on arrival. Its kind decides how it is handled. */
type RemoteErrorKind =
  /** The service rejected this request because of its content. It is not retried. */
  | 'filtered'
  /** The service rejected this request. The cause may be this event, or something common to all requests. */
  | 'refused'
  /** A 500, a timeout or a dropped connection. It is retried. */
  | 'transient'
  /** A 503. It is retried like a transient error, and also lowers the concurrency. */
  | 'busy'
  /** A 429 or 529. The call is repeated after a wait. The event fails only if no other request is limited. */
  | 'throttled'
  /** The service is down, the key or model is wrong, or the quota is used up. */
  | 'outage';

export class RemoteError extends Error {
  constructor(
    readonly kind: RemoteErrorKind,
    message: string,
    readonly retryAfterMs?: number,
  ) {
    super(message);
  }
}

export const CONNECT_TIMEOUT = 'no connection was made in time';

/** EPROTO is a failed TLS handshake. */
const UNREACHABLE =
  /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|EHOSTUNREACH|ENETUNREACH|EPROTO|UNABLE_TO_VERIFY_LEAF_SIGNATURE)$|CERT|SSL|TLS/;

export function connectionError(error: unknown): RemoteError {
  let cause = error;
  while (cause instanceof Error && cause.cause) cause = cause.cause;
  const { code, message } = cause as { code?: unknown; message?: string };
  const reason = typeof code === 'string' ? code : String(message);
  return reason === CONNECT_TIMEOUT || UNREACHABLE.test(reason)
    ? new RemoteError('outage', `cannot be reached (${reason})`)
    : new RemoteError('transient', `the connection failed (${reason})`);
}

export function statusError(status: number, detail: string, headers?: IncomingHttpHeaders): RemoteError {
  return new RemoteError(kindOfStatus(status), `HTTP ${status}: ${detail}`, retryAfterMs(headers));
}

function kindOfStatus(status: number): RemoteErrorKind {
  if (status === 429 || status === 529) return 'throttled';
  if (status === 503) return 'busy';
  if (status >= 500 || status === 408 || status === 409) return 'transient';
  return [400, 413, 422].includes(status) ? 'refused' : 'outage';
}

function retryAfterMs(headers: IncomingHttpHeaders = {}): number | undefined {
  const after = headers['retry-after'] ?? '';
  const candidates = [
    parseFloat(String(headers['retry-after-ms'])),
    /^[\d.]+$/.test(after) ? Number(after) * 1000 : Date.parse(after) - Date.now(),
  ];
  return candidates.find((ms) => ms > 0);
}

/** Runs `call` with a signal that also aborts after `ms`. A timeout is thrown as a transient RemoteError. */
export async function withTimeout<T>(
  ms: number,
  signal: AbortSignal,
  call: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  // AbortSignal.any would leak: each call's signal would stay in memory as long as the partition's signal.
  const controller = new AbortController();
  const abort = (): void => controller.abort();
  const timer = setTimeout(abort, ms);
  signal.addEventListener('abort', abort);
  try {
    signal.throwIfAborted();
    return await call(controller.signal);
  } catch (error) {
    signal.throwIfAborted();
    throw controller.signal.aborted ? new RemoteError('transient', `no answer within ${ms} ms`) : error;
  } finally {
    clearTimeout(timer);
    signal.removeEventListener('abort', abort);
  }
}

const MAX_CHARS = 300;
/** An error counts as quoting the request if the two share this many consecutive letters or digits. */
const QUOTED_LETTERS = 12;
const LETTER = /[\p{L}\p{N}]/gu;

/** Truncates a server's error where it starts to quote `sent`, to keep conversations out of logs and health. */
export function cutBeforeQuote(sent: string, error: string): string {
  const words = unescaped(error.slice(0, 10 * MAX_CHARS));
  const source = (unescaped(sent).match(LETTER) ?? []).join('').toLowerCase();
  const letters = [...words.matchAll(LETTER)];
  const quote = letters.slice(0, MAX_CHARS).find((_, at) => {
    const run = letters.slice(at, at + QUOTED_LETTERS);
    return run.length === QUOTED_LETTERS && source.includes(run.join('').toLowerCase());
  });
  return (quote ? `${words.slice(0, quote.index)}[quotes the request]` : words).slice(0, MAX_CHARS);
}

function unescaped(text: string): string {
  return text
    .replace(/\\+u([\da-f]{4})/gi, (_, code: string) => String.fromCharCode(parseInt(code, 16)))
    .replace(/\\+[nrt]/g, ' ');
}
