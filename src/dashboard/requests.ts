import { useEffect, useState } from 'preact/hooks';

const TIMEOUT_MS = 60_000;
const RETRY_MS = 10_000;

/** It has `data` or `error`, or neither while it loads. */
export interface Answer<Data> {
  data?: Data;
  error?: string;
  /** The error is about what was asked, so asking again is of no use. */
  isRefusal?: boolean;
  reload: () => void;
}

/** The service has turned the request down, and has changed nothing. */
class Refusal extends Error {}

/** What to say of a change that failed. Without an answer, it may be waiting for Kafka. */
export function describeFailure(error: unknown): string {
  const { message } = error as Error;
  return error instanceof Refusal
    ? `That was not saved. ${message}`
    : `It is not known whether that was saved, and it may still take effect. ${message}`;
}

/** Gets `path`, or posts `body` to it. */
export async function request<Data>(
  path: string,
  body?: object,
  unwanted?: AbortSignal,
  timeoutMs = TIMEOUT_MS,
): Promise<Data> {
  let response: Response;
  try {
    // A page opened as user:password@host cannot fetch relative to its own address.
    response = await fetch(new URL(path, location.origin + location.pathname), {
      signal: AbortSignal.any([AbortSignal.timeout(timeoutMs), ...(unwanted ? [unwanted] : [])]),
      ...(body && {
        method: 'POST',
        headers: { 'content-type': 'application/json' },
        body: JSON.stringify(body),
      }),
    });
  } catch {
    throw new Error('The service does not answer. Is it still running?');
  }
  const answer = (await response
    .json()
    .catch(() => ({ error: `The answer was HTTP ${response.status}.` }))) as { error?: string };
  // /readyz answers 503 with its checks, and without an error.
  if (answer.error !== undefined) throw new (response.status < 500 ? Refusal : Error)(answer.error);
  return answer as Data;
}

/**
 * Loads `path`, and again after every `refreshMs` while the page is visible. The answer to an earlier path is never
 * returned, and a failure takes the place of the data, so nothing stale stands under a new label.
 */
export function useAnswer<Data>(path: string, refreshMs?: number, timeoutMs?: number): Answer<Data> {
  const [loaded, setLoaded] = useState<Omit<Answer<Data>, 'reload'> & { path: string }>();
  const [round, setRound] = useState(0);
  const reload = (): void => setRound((before) => before + 1);
  useEffect(() => {
    const unwanted = new AbortController();
    let timer: number | undefined;
    const reloadIfVisible = (): void => {
      if (document.hidden) timer = window.setTimeout(reloadIfVisible, 1000);
      else reload();
    };
    const settle = (outcome: Omit<Answer<Data>, 'reload'>, waitMs: number | undefined): void => {
      if (unwanted.signal.aborted) return;
      setLoaded({ path, ...outcome });
      if (waitMs) timer = window.setTimeout(reloadIfVisible, waitMs);
    };
    request<Data>(path, undefined, unwanted.signal, timeoutMs).then(
      (data) => settle({ data }, refreshMs),
      (error: unknown) =>
        settle(
          { error: (error as Error).message, isRefusal: error instanceof Refusal },
          refreshMs && Math.min(refreshMs, RETRY_MS),
        ),
    );
    return () => {
      unwanted.abort();
      clearTimeout(timer);
    };
  }, [path, round]);
  return { ...(loaded?.path === path && loaded), reload };
}
