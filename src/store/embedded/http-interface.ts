import { createServer, type IncomingMessage, type Server } from 'node:http';
import { buffer, text } from 'node:stream/consumers';
import { messageOf } from '../../runtime/errors.js';
import { clickHouseErrorOf, type Connection } from '../connection.js';

const NOT_SETTINGS = ['query', 'query_id', 'database'];
const ESCAPES: Record<string, string> = { n: '\n', r: '\r', t: '\t', 0: '\0' };

/**
 * The part of ClickHouse's HTTP protocol that the stock client needs, with scalar parameters.
 * It has no authentication and SQL can read files, so it belongs on an owner-only socket and never on a port.
 */
export function createHttpInterface(engine: Connection): Server {
  return createServer({ maxHeaderSize: 1024 * 1024, keepAliveTimeout: 60_000 }, (request, response) => {
    handleRequest(engine, request).then(
      (body) => response.end(body),
      (error: unknown) => {
        const { code, type } = clickHouseErrorOf(error) ?? { code: '1002', type: 'UNKNOWN_EXCEPTION' };
        response.writeHead(500, { 'x-clickhouse-exception-code': code });
        response.end(`Code: ${code}. DB::Exception: ${messageOf(error).trim()} (${type})\n`);
      },
    );
  });
}

async function handleRequest(engine: Connection, request: IncomingMessage): Promise<Buffer | string> {
  const { pathname, searchParams } = new URL(request.url ?? '/', 'http://store');
  if (pathname === '/ping') return 'Ok.\n';
  const query = [searchParams.get('query'), await text(request)].filter(Boolean).join('\n');
  const query_params: Record<string, string> = {};
  const clickhouse_settings: Record<string, string> = {};
  for (const [name, value] of searchParams) {
    if (name.startsWith('param_')) {
      query_params[name.slice('param_'.length)] = value.replace(
        /\\(.)/gs,
        (_, sign: string) => ESCAPES[sign] ?? sign,
      );
    } else if (!NOT_SETTINGS.includes(name)) {
      clickhouse_settings[name] = value;
    }
  }
  return engine.use(searchParams.get('database') ?? undefined, async (client) =>
    buffer((await client.exec({ query, query_params, clickhouse_settings })).stream),
  );
}
