// Calls to remote services use node:http, because `fetch` and its streams take several times the CPU for each call.
import http, { type ClientRequest, type IncomingHttpHeaders, type IncomingMessage } from 'node:http';
import https from 'node:https';
import { promisify } from 'node:util';
import { brotliDecompress, inflateRaw, unzip } from 'node:zlib';
import { HttpsProxyAgent } from 'https-proxy-agent';
import { getProxyForUrl } from 'proxy-from-env';
import { CONNECT_TIMEOUT, connectionError } from './remote-error.js';

interface HttpRequest {
  url: URL;
  /** The names are in lower case. */
  headers: Record<string, string>;
  /** JSON, unless `headers` names another type. The request is a POST if there is a body, and a GET otherwise. */
  body?: Buffer | undefined;
  /** Returns a redirect like any other response. */
  stopAtRedirect?: boolean;
}

interface HttpResponse {
  status: number;
  headers: IncomingHttpHeaders;
  bytes: Buffer;
  text: string;
}

/** It applies before and after decompression. Logprobs can take a kilobyte for each token of a long answer. */
export const MAX_RESPONSE_BYTES = 128 * 1024 * 1024;
const MAX_REDIRECTS = 20;
const CONNECT_TIMEOUT_MS = 10_000;

const KEEP_ALIVE = {
  keepAlive: true,
  maxFreeSockets: Infinity,
  // This closes idle connections only. vLLM closes its side after 5 seconds, and a call sent just then would fail.
  timeout: 4000,
  // Node 24 sets this when NODE_USE_ENV_PROXY is on.
  proxyEnv: (https.globalAgent.options as { proxyEnv?: unknown }).proxyEnv,
};
const AGENTS = { http: new http.Agent(KEEP_ALIVE), https: new https.Agent(KEEP_ALIVE) };
const proxyAgents = new Map<string, http.Agent>();

/** An https:// URL goes through HTTPS_PROXY, unless NO_PROXY names its host. */
function agentFor(url: URL): http.Agent {
  if (url.protocol !== 'https:') return AGENTS.http;
  const proxy = getProxyForUrl(url.href);
  if (!/^https?:/i.test(proxy)) return AGENTS.https;
  const agent = proxyAgents.get(proxy) ?? new HttpsProxyAgent(proxy, { keepAlive: true });
  proxyAgents.set(proxy, agent);
  return agent;
}

const utf8 = new TextDecoder();

/** Resolves to the response, whatever its status. It follows redirects, and rejects with a RemoteError. */
export async function httpRequest(first: HttpRequest, signal: AbortSignal): Promise<HttpResponse> {
  try {
    for (let request = first, redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      const { response, bytes } = await exchange(request, signal);
      const { statusCode: status = 0, headers } = response;
      if (headers.location && !request.stopAtRedirect && [301, 302, 303, 307, 308].includes(status)) {
        request = redirected(request, status, headers.location);
        continue;
      }
      const encoding = headers['content-encoding'];
      const plain = encoding ? await decompress(bytes, encoding) : bytes;
      return { status, headers, bytes: plain, text: utf8.decode(plain) };
    }
    throw new Error('too many redirects');
  } catch (error) {
    throw connectionError(error);
  }
}

function exchange(
  { url, headers, body }: HttpRequest,
  signal: AbortSignal,
): Promise<{ response: IncomingMessage; bytes: Buffer }> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const secure = url.protocol === 'https:';
    const request = (secure ? https : http).request(url, {
      agent: agentFor(url),
      method: body ? 'POST' : 'GET',
      headers: {
        accept: 'application/json',
        'accept-encoding': 'gzip, deflate',
        'content-type': 'application/json',
        'user-agent': 'afterthought',
        ...headers,
      },
    });
    const fail = (error: Error): void => {
      signal.removeEventListener('abort', abort);
      reject(error);
      request.destroy();
    };
    const abort = (): void => fail(signal.reason as Error);
    signal.addEventListener('abort', abort);
    if (!request.reusedSocket) limitConnecting(request, secure, fail);
    request.on('error', fail).on('response', (response) => {
      const chunks: Buffer[] = [];
      let size = 0;
      response.on('error', fail);
      response.on('data', (chunk: Buffer) => {
        if ((size += chunk.length) <= MAX_RESPONSE_BYTES) chunks.push(chunk);
        else fail(new Error(`the answer is larger than ${MAX_RESPONSE_BYTES / 2 ** 20} MiB`));
      });
      response.on('end', () => {
        signal.removeEventListener('abort', abort);
        resolve({ response, bytes: Buffer.concat(chunks) });
        // A server may refuse a request before it has read it, and the rest would then wait to be sent for ever.
        if (!request.writableFinished) request.destroy();
      });
    });
    request.end(body);
  });
}

/** A host that never accepts the connection is down, which a call's own timeout could not tell from a slow answer. */
function limitConnecting(request: ClientRequest, secure: boolean, fail: (error: Error) => void): void {
  request.once('socket', (socket) => {
    if (!socket.connecting) return;
    const timer = setTimeout(() => fail(new Error(CONNECT_TIMEOUT)), CONNECT_TIMEOUT_MS);
    const stop = (): void => clearTimeout(timer);
    socket.once(secure ? 'secureConnect' : 'connect', stop).once('close', stop);
  });
}

/** As in the Fetch standard, only 307 and 308 repeat a POST. Our headers hold keys and user ids, so no other origin gets them. */
function redirected({ url, headers, body }: HttpRequest, status: number, location: string): HttpRequest {
  const next = new URL(location, url);
  return {
    url: next,
    headers: next.origin === url.origin ? headers : {},
    body: status >= 307 ? body : undefined,
  };
}

async function decompress(compressed: Buffer, encodings: string): Promise<Buffer> {
  const limit = { maxOutputLength: MAX_RESPONSE_BYTES };
  let bytes = compressed;
  for (const encoding of encodings.toLowerCase().split(/ *, */).reverse()) {
    if (bytes.length === 0) break;
    // Some servers send `deflate` without the zlib header, whose first byte ends in 8.
    if (encoding === 'deflate' && bytes.readUInt8(0) % 16 !== 8)
      bytes = await promisify(inflateRaw)(bytes, limit);
    else if (['gzip', 'x-gzip', 'deflate'].includes(encoding)) bytes = await promisify(unzip)(bytes, limit);
    else if (encoding === 'br') bytes = await promisify(brotliDecompress)(bytes, limit);
  }
  return bytes;
}
