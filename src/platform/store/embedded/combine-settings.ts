// chDB's connection sends a SET statement for each setting, and ours together cost twice as much as a short query.
import type { ClickHouseSettings } from '@clickhouse/client';
import { settingsOfOwnQuery } from '../query-settings.js';

/** `wait_end_of_query` belongs to the HTTP interface, and cannot be SET. chDB leaves it out. */
const COMBINED = new Set(Object.keys(settingsOfOwnQuery()).filter((name) => name !== 'wait_end_of_query'));

interface Request {
  query: string;
  clickhouse_settings?: ClickHouseSettings;
}
type Methods = Record<'query' | 'exec' | 'command' | 'insert', (request: Request) => unknown>;

/** Makes a connection send the settings that our queries always have in one statement. */
export function combiningSettings<Connection extends Methods>(connection: Connection): Connection {
  for (const method of ['query', 'exec', 'command', 'insert'] as const) {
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
