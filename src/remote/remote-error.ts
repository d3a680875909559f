/** What a remote service's answer asks of us. Errors are sorted into these once, where they arrive. */
export type RemoteErrorKind =
  /** It rejects this request, and says that the content is why. */
  | 'filtered'
  /** It rejects this request. The cause may be the event, or something that all requests share. */
  | 'refused'
  /** A 500, a timeout or a cut connection: worth trying again. */
  | 'transient'
  /** Like transient, and fewer calls at once may help. */
  | 'busy'
  /** A rate limit. It is waited out, and never counts against the event. */
  | 'throttled'
  /** Down, a wrong key or model, or no quota left. */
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

const UNREACHABLE =
  /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|EHOSTUNREACH|ENETUNREACH|UND_ERR_CONNECT_TIMEOUT)$|CERT|SSL|TLS/;

export function connectionError(error: unknown): RemoteError {
  let cause = error;
  while (cause instanceof Error && cause.cause) cause = cause.cause;
  const { code, message } = cause as { code?: unknown; message?: string };
  const reason = typeof code === 'string' ? code : String(message);
  return UNREACHABLE.test(reason)
    ? new RemoteError('outage', `cannot be reached (${reason})`)
    : new RemoteError('transient', `the connection failed (${reason})`);
}

export function statusError(status: number, detail: string, headers: Headers | undefined): RemoteError {
  return new RemoteError(kindOfStatus(status), `HTTP ${status}: ${detail}`, retryAfterMs(headers));
}

function kindOfStatus(status: number): RemoteErrorKind {
  if (status === 429 || status === 529) return 'throttled';
  if (status === 503) return 'busy';
  if (status >= 500 || status === 408 || status === 409) return 'transient';
  return [400, 413, 422].includes(status) ? 'refused' : 'outage';
}

function retryAfterMs(headers: Headers | undefined): number | undefined {
  const after = headers?.get('retry-after') ?? '';
  const candidates = [
    parseFloat(headers?.get('retry-after-ms') ?? ''),
    /^[\d.]+$/.test(after) ? Number(after) * 1000 : Date.parse(after) - Date.now(),
  ];
  return candidates.find((ms) => ms > 0);
}

/** Gives `call` a signal that also aborts after `ms`, which then becomes a transient fault. */
export async function withTimeout<T>(
  ms: number,
  signal: AbortSignal,
  call: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  // AbortSignal.any would keep every call's signal alive for as long as the partition's.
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
