import { createHash, timingSafeEqual } from 'node:crypto';
import type { MiddlewareHandler } from 'hono';

export function isLoopback(host: string): boolean {
  return /^(localhost|127(\.\d{1,3}){3}|::1|\[::1\])$/i.test(host);
}

/**
 * On loopback there may be no token, so any web page in the operator's browser could reach us, directly or by
 * pointing its own name at 127.0.0.1. Its requests give themselves away by their Host or Origin.
 */
export const refuseForeign: MiddlewareHandler = async (context, next) => {
  const host = context.req.header('host') ?? '';
  const origin = context.req.header('origin');
  if (!isLoopback(host.replace(/:\d+$/, '')))
    return context.json({ error: 'The Host header is not a loopback name.' }, 403);
  if (origin !== undefined && origin !== `http://${host}`)
    return context.json({ error: 'Requests from other origins are refused.' }, 403);
  return next();
};

/** As a bearer token, or as the password of Basic authentication, which a browser can ask its user for. */
export function requireToken(token: string | undefined): MiddlewareHandler {
  const digest = (text: string): Buffer => createHash('sha256').update(text).digest();
  return async (context, next) => {
    if (token === undefined)
      return context.json({ error: 'HOST is not loopback, so this route needs API_TOKEN to be set.' }, 403);
    const [, scheme = '', credentials = ''] =
      /^(\w+) +(.*)$/.exec(context.req.header('authorization') ?? '') ?? [];
    const basic = scheme.toLowerCase() === 'basic';
    const given = basic
      ? Buffer.from(credentials, 'base64')
          .toString()
          .replace(/^[^:]*:/, '')
      : credentials;
    if (!timingSafeEqual(digest(given), digest(token))) {
      const challenge = { 'www-authenticate': 'Basic realm="Afterthought"' };
      return context.json({ error: 'Send API_TOKEN as a bearer token, or as the password.' }, 401, challenge);
    }
    // A browser sends a remembered password by itself, for other sites' forms too.
    const crossSite = !['same-origin', 'none', undefined].includes(context.req.header('sec-fetch-site'));
    if (basic && crossSite && context.req.method !== 'GET')
      return context.json({ error: 'Requests from other origins are refused.' }, 403);
    return next();
  };
}
