import type { Agent } from 'node:http';
import { ClickHouseLogLevel, createClient, type ClickHouseClient } from '@clickhouse/client';

/** A way to ClickHouse, embedded or not. */
export interface Connection {
  /** For messages. It holds no password. */
  readonly name: string;
  /** `work` consumes its result sets. Without `database`, it runs where none of ours need exist yet. */
  use<T>(database: string | undefined, work: (client: ClickHouseClient) => Promise<T>): Promise<T>;
  close(): Promise<void>;
}

/** ClickHouse's own refusal. The embedded engine's is of a twin class, which `instanceof` would miss. */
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
