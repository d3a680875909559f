import type { Recalled } from '../contract/insight.js';

export interface RecallOptions {
  /** Where the service listens. Default: `AFTERTHOUGHT_URL`, else `http://127.0.0.1:8710`. */
  url?: string;
  /** Default: `API_TOKEN`. */
  token?: string;
  user?: string;
  app?: string;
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
  if (query.trim() === '') return { insights: [], prompt: '' };
  // A longer query would not fit in a URL.
  const given = {
    q: query.slice(0, 1000),
    user: options.user,
    app: options.app,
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
