import { createHash, timingSafeEqual } from 'node:crypto';
import type { Context, MiddlewareHandler } from 'hono';

export function isLoopback(host: string): boolean {
  return /^(localhost|127(\.\d{1,3}){3}|::1|\[::1\])$/i.test(host);
}

/**
 * On loopback there may be no token. A web page in the operator's browser could then reach the service, either
 * directly or by pointing its own host name at 127.0.0.1. Such a request has a foreign Origin or Host header.
 */
export const refuseForeign: MiddlewareHandler = async (context, next) => {
  const host = context.req.header('host') ?? '';
  const origin = context.req.header('origin');
  if (!isLoopback(host.replace(/:\d+$/, '')))
    return context.json(
      { error: 'The Host header is not a loopback name. Behind a proxy, set API_TOKEN.' },
      403,
    );
  if (origin !== undefined && origin !== `http://${host}`)
    return context.json(
      { error: 'Requests from other origins are refused. Behind a proxy, set API_TOKEN.' },
      403,
    );
  return next();
};

/**
 * How the request gives the token: as a bearer token, or as the password of Basic authentication, which a browser
 * can prompt for. Hono's own middleware is not used because it refuses valid tokens such as `p@ss!`.
 */
export function schemeOfToken({ req }: Context, token: string | undefined): 'bearer' | 'basic' | undefined {
  const [, word, credentials = ''] = /^(bearer|basic) +(.*)$/i.exec(req.header('authorization') ?? '') ?? [];
  if (token === undefined || word === undefined) return undefined;
  const scheme = word.toLowerCase() === 'basic' ? 'basic' : 'bearer';
  const given =
    scheme === 'basic'
      ? Buffer.from(credentials, 'base64')
          .toString()
          .replace(/^[^:]*:/, '')
      : credentials;
  const digest = (text: string): Buffer => createHash('sha256').update(text).digest();
  return timingSafeEqual(digest(given), digest(token)) ? scheme : undefined;
}

declare module 'hono' {
  interface ContextVariableMap {
    /** The request has INGEST_TOKEN, and not API_TOKEN. */
    isProducer?: true;
  }
}

const INPUT_ROUTES = ['/api/interactions', '/v1/traces'];

interface Tokens {
  token: string | undefined;
  ingestToken: string | undefined;
  /** False on loopback without API_TOKEN. */
  needsToken: boolean;
}

/** Once INGEST_TOKEN is set, input needs one of the two tokens, also on loopback. */
export function authorise({ token, ingestToken, needsToken }: Tokens): MiddlewareHandler {
  return async (context, next) => {
    const { method, path } = context.req;
    const isInput = method === 'POST' && INPUT_ROUTES.includes(path);
    if (schemeOfToken(context, ingestToken) === 'bearer' && !schemeOfToken(context, token)) {
      context.set('isProducer', true);
      if (isInput || (method === 'POST' && path === '/api/feedback')) return next();
      return context.json({ error: 'INGEST_TOKEN may only send interactions, spans and thumbs.' }, 403);
    }
    if (isInput && ingestToken !== undefined && !schemeOfToken(context, token))
      return context.json({ error: 'Send INGEST_TOKEN as a bearer token.' }, 401, {
        'www-authenticate': 'Bearer',
      });
    if (!needsToken) return next();
    if (token === undefined)
      return context.json({ error: 'HOST is not loopback, so this route needs API_TOKEN to be set.' }, 403);
    const scheme = schemeOfToken(context, token);
    if (!scheme) {
      const challenge = { 'www-authenticate': 'Basic realm="Afterthought"' };
      return context.json({ error: 'Send API_TOKEN as a bearer token, or as the password.' }, 401, challenge);
    }
    // A browser sends a remembered password automatically, even when another site's form makes the request.
    if (scheme === 'basic' && isCrossSite(context) && context.req.method !== 'GET')
      return context.json({ error: 'Requests from other origins are refused.' }, 403);
    return next();
  };
}

/**
 * Browsers send Sec-Fetch-Site only over HTTPS and to localhost. Elsewhere, Origin says where a request came from,
 * but a proxy may have rewritten the Host that it is compared with. So the dashboard declares its body as JSON,
 * which a browser lets another site do only with a permission that we never give.
 */
function isCrossSite({ req }: Context): boolean {
  const [site, origin] = [req.header('sec-fetch-site'), req.header('origin')];
  if (site !== undefined) return !['same-origin', 'none'].includes(site);
  if (req.header('content-type') === 'application/json') return false;
  return origin !== undefined && origin.replace(/^https?:\/\//, '') !== req.header('host');
}
