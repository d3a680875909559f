// The stock ClickHouse client on a connection to the embedded engine, with quicker ways to insert and to send settings.
import { createClient, parseError, type ClickHouseClient, type ClickHouseSettings } from '@clickhouse/client';
import type { createChdbConnection } from 'chdb/connection';
import { QUIET } from '../connection.js';
import { settingsOfOwnQuery } from '../query-settings.js';

type ChdbConnection = ReturnType<typeof createChdbConnection>;

/** What `Store.insert` asks for. */
interface Insert {
  table: string;
  values: readonly object[];
  columns?: string[];
  clickhouse_settings: Record<string, string | number>;
}

export function clientOf(
  connection: ChdbConnection,
  clickhouse_settings: ClickHouseSettings,
): ClickHouseClient {
  // The hook is experimental, and its types come from another copy of the client's.
  const client = createClient({
    connection: combiningSettings(connection as never),
    clickhouse_settings,
    log: QUIET,
  });
  return Object.assign(client, { insert: (request: Insert) => insert(connection, request) });
}

/** The client would join the rows to the statement in one string, which is then copied several times. */
async function insert(
  { chdb }: ChdbConnection,
  { table, values, columns, clickhouse_settings }: Insert,
): Promise<void> {
  const settings = Object.fromEntries(
    Object.entries(clickhouse_settings).filter(([name]) => COMBINED.has(name)),
  );
  const lines = Buffer.concat(values.map((row) => Buffer.from(`${JSON.stringify(row)}\n`)));
  await chdb
    .rawInsert({ table, columns, values: lines, format: 'JSONEachRow', settings })
    .catch((error: unknown) => {
      throw parseError(error as Error);
    });
}

// chDB's connection sends a SET statement for each setting, and ours together cost twice as much as a short query.

/** `wait_end_of_query` belongs to the HTTP interface, and cannot be SET. chDB leaves it out. */
const COMBINED = new Set(Object.keys(settingsOfOwnQuery()).filter((name) => name !== 'wait_end_of_query'));

interface Request {
  query: string;
  clickhouse_settings?: ClickHouseSettings;
}
type Methods = Record<'query' | 'exec' | 'command', (request: Request) => unknown>;

/** Makes a connection send the settings that our queries always have in one statement. */
function combiningSettings<Connection extends Methods>(connection: Connection): Connection {
  for (const method of ['query', 'exec', 'command'] as const) {
    const send = connection[method].bind(connection);
    Object.assign(connection, { [method]: (request: Request) => send(combined(request)) });
  }
  return connection;
}

function combined(request: Request): Request {
  const settings = Object.entries(request.clickhouse_settings ?? {});
  const isPlain = ([name, value]: [string, unknown]): boolean =>
    COMBINED.has(name) && /^[\w-]+$/.test(String(value));
  const assignments = settings.filter(isPlain).map(([name, value]) => `${name} = '${String(value)}'`);
  if (assignments.length === 0) return request;
  return {
    ...request,
    query: `SET ${assignments.join(', ')}; ${request.query}`,
    clickhouse_settings: Object.fromEntries(settings.filter((setting) => !isPlain(setting))),
  };
}
