import type { Agent } from 'node:http';
import { ClickHouseLogLevel, createClient, type ClickHouseClient } from '@clickhouse/client';

/**
 * Who a query is for, which decides its share of an embedded engine.
 * - `self`: the work of this process.
 * - `client`: one of our queries, run for an HTTP request or for another command.
 * - `recall`: a short one, for which an application's user is waiting.
 * - `user`: SQL that a user wrote.
 * - `alone`: one of our queries that must not overlap with `self` or `client`.
 */
export type Caller = 'self' | 'client' | 'recall' | 'user' | 'alone';

export interface Use {
  caller: Caller;
  /** Omit it for queries that run before our database exists. */
  database?: string;
  /** Aborts when nobody is waiting for the answer any more. The embedded engine then starts no query, and cancels a user's SQL. */
  abandoned?: AbortSignal;
}

/** A connection to ClickHouse, either embedded or a server. */
export interface Connection {
  /** Names the connection in error messages. It never includes the password. */
  readonly name: string;
  /** `work` must finish reading its results. */
  use<T>(use: Use, work: (client: ClickHouseClient) => Promise<T>): Promise<T>;
  /** Whether the engine runs in this process, which then has the store's folder locked. */
  isInProcess(): Promise<boolean>;
  /** Ends the queries that are still running. */
  close(): Promise<void>;
}

export const QUIET = { level: ClickHouseLogLevel.OFF };
const REQUEST_TIMEOUT_MS = 300_000;

/** Connects to a server or, through the agent `socket`, to the process that serves an embedded store. */
export function httpConnection(url: string, socket?: Agent): Connection {
  const clients = new Map<string | undefined, ClickHouseClient>();
  const options = {
    url,
    http_agent: socket,
    log: QUIET,
    request_timeout: REQUEST_TIMEOUT_MS,
    // Proxies refuse long URLs, so large parameters go in the body.
    use_multipart_params_auto: true,
  };
  return {
    name: `ClickHouse at ${new URL(url).origin}`,
    use({ database }, work) {
      const client = clients.get(database) ?? createClient({ ...options, database });
      clients.set(database, client);
      return work(client);
    },
    isInProcess: () => Promise.resolve(false),
    async close() {
      await Promise.all([...clients.values()].map((client) => client.close()));
    },
  };
}
