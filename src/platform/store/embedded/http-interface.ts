import { createServer, type IncomingMessage, type Server } from 'node:http';
import { buffer, text } from 'node:stream/consumers';
import { messageOf } from '../../runtime/errors.js';
import type { Caller, Connection } from '../connection.js';
import { clickHouseErrorOf } from '../errors.js';
import { OWN_QUERY, QUERY_ALONE } from '../query-settings.js';

const NOT_SETTINGS = ['query', 'query_id', 'database'];
const CALLERS = new Map<string | undefined, Caller>([
  [OWN_QUERY.log_comment, 'client'],
  [QUERY_ALONE.log_comment, 'alone'],
]);
const ESCAPES: Record<string, string> = { n: '\n', r: '\r', t: '\t', 0: '\0' };

/**
 * The part of ClickHouse's HTTP protocol that the stock client needs, with scalar parameters.
 * It has no authentication and SQL can read files, so it belongs on an owner-only socket and never on a port.
 */
export function createHttpInterface(engine: Connection): Server {
  return createServer({ maxHeaderSize: 1024 * 1024, keepAliveTimeout: 60_000 }, (request, response) => {
    const abandoned = new AbortController();
    response.on('close', () => abandoned.abort());
    handleRequest(engine, request, abandoned.signal).then(
      (body) => response.end(body),
      (error: unknown) => {
        const { code, type } = clickHouseErrorOf(error) ?? { code: '1002', type: 'UNKNOWN_EXCEPTION' };
        response.writeHead(500, { 'x-clickhouse-exception-code': code });
        response.end(`Code: ${code}. DB::Exception: ${messageOf(error).trim()} (${type})\n`);
      },
    );
  });
}

async function handleRequest(
  engine: Connection,
  request: IncomingMessage,
  abandoned: AbortSignal,
): Promise<Buffer | string> {
  const { pathname, searchParams } = new URL(request.url ?? '/', 'http://store');
  if (pathname === '/ping') return 'Ok.\n';
  const body = await text(request);
  const form = formFieldsOf(request, body);
  for (const [name, value] of form ?? []) searchParams.set(name, value);
  const query = [searchParams.get('query'), !form && body].filter(Boolean).join('\n');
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
  const caller = CALLERS.get(clickhouse_settings.log_comment) ?? 'user';
  return engine.use(
    { caller, database: searchParams.get('database') ?? undefined, abandoned },
    async (client) => buffer((await client.exec({ query, query_params, clickhouse_settings })).stream),
  );
}

/** The client sends a query with large parameters as a multipart form. Returns undefined for any other body. */
function formFieldsOf(request: IncomingMessage, body: string): [string, string][] | undefined {
  const boundary = /^multipart\/form-data; boundary=(.+)/.exec(request.headers['content-type'] ?? '')?.[1];
  if (boundary === undefined) return undefined;
  return body.split(`--${boundary}`).flatMap((part): [string, string][] => {
    const [, name, value] = /name="(.*?)"\r\n\r\n(.*)\r\n$/s.exec(part) ?? [];
    return name === undefined || value === undefined ? [] : [[name, value]];
  });
}
