import type { Agent } from 'node:http';
import { ClickHouseLogLevel, createClient, type ClickHouseClient } from '@clickhouse/client';

/** A connection to ClickHouse, either embedded or a server. */
export interface Connection {
  /** Names the connection in error messages. It never includes the password. */
  readonly name: string;
  /** `work` must finish reading its results. Omit `database` for queries that run before ours exists. */
  use<T>(database: string | undefined, work: (client: ClickHouseClient) => Promise<T>): Promise<T>;
  close(): Promise<void>;
}

/** Recognises a ClickHouse error by its fields, since the embedded engine uses another copy of the class. */
export function clickHouseErrorOf(error: unknown): { code: string; type: string } | undefined {
  if (!(error instanceof Error && 'type' in error && 'code' in error)) return undefined;
  return {
    code: String(error.code),
    type: typeof error.type === 'string' ? error.type : 'UNKNOWN_EXCEPTION',
  };
}

export const QUIET = { level: ClickHouseLogLevel.OFF };
const REQUEST_TIMEOUT_MS = 300_000;

export function httpConnection(url: string, agent?: Agent): Connection {
  const clients = new Map<string | undefined, ClickHouseClient>();
  return {
    name: `ClickHouse at ${new URL(url).origin}`,
    use(database, work) {
      const client =
        clients.get(database) ??
        createClient({ url, database, http_agent: agent, log: QUIET, request_timeout: REQUEST_TIMEOUT_MS });
      clients.set(database, client);
      return work(client);
    },
    async close() {
      await Promise.all([...clients.values()].map((client) => client.close()));
    },
  };
}
