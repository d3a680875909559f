import type { Recalled } from '../contract/insight.js';
import { notify } from './options.js';

export interface RecallOptions {
  /** Where the service listens. Default: `AFTERTHOUGHT_URL`, else `http://127.0.0.1:8710`. */
  url?: string;
  /** Default: `API_TOKEN`. */
  token?: string;
  user?: string;
  app?: string;
  /** The interaction's `session_id`. With it, each shared lesson is withheld from a few sessions, to measure its effect. */
  session?: string;
  limit?: number;
  /** The maximum length of `prompt`, in characters. */
  maxChars?: number;
  /** Default: 2,000. */
  timeoutMs?: number;
}

/** Fetches the insights relevant to `query`. Rejects if the service does not respond in time. */
export async function recall(query: string, options: RecallOptions = {}): Promise<Recalled> {
  const {
    url = process.env.AFTERTHOUGHT_URL || 'http://127.0.0.1:8710',
    token = process.env.API_TOKEN,
    timeoutMs = 2000,
  } = options;
  if (query.trim() === '') return nothing(options);
  // A longer query would not fit in a URL.
  const given = {
    q: query.slice(0, 1000),
    user: options.user,
    app: options.app,
    session: options.session,
    limit: options.limit,
    max_chars: options.maxChars,
  };
  const search = new URLSearchParams(
    Object.entries(given).map(([name, value]): [string, string] => [name, String(value ?? '')]),
  );
  const response = await fetch(`${url.replace(/\/$/, '')}/api/insights?${search.toString()}`, {
    headers: token ? { authorization: `Bearer ${token}` } : {},
    signal: AbortSignal.timeout(timeoutMs),
  });
  if (!response.ok) throw new Error(`Recall failed with HTTP ${response.status}: ${await response.text()}`);
  return (await response.json()) as Recalled;
}

/** Like `recall`, but it never rejects. If the service is slow or down, it tells `onError` and gives no insights. */
export async function tryRecall(
  query: string,
  options: RecallOptions & { onError?: (error: Error) => void } = {},
): Promise<Recalled> {
  try {
    return await recall(query, options);
  } catch (error) {
    notify(options.onError, error as Error);
    return nothing(options);
  }
}

function nothing({ session }: RecallOptions): Recalled {
  return { insights: [], prompt: '', ...(session && { lessons: { shown: [], withheld: [] } }) };
}
