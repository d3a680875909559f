import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';

export const HANG = new Promise(() => {});

/** An outside HTTP service on loopback. `answer` gives `{ status, body, headers }`, and can be swapped while it runs. */
export async function standIn(answer) {
  const service = { answer, calls: [], inFlight: 0, keepCalls: true };
  const server = createServer({ keepAliveTimeout: 60_000 }, async (request, response) => {
    const raw = await text(request).catch(() => undefined);
    if (raw === undefined) return;
    const call = {
      method: request.method,
      path: request.url,
      headers: request.headers,
      raw,
      body: raw.startsWith('{') ? JSON.parse(raw) : undefined,
      at: performance.now(),
    };
    if (service.keepCalls) service.calls.push(call);
    call.alongside = ++service.inFlight;
    response.once('close', () => (service.inFlight -= 1));
    const { status = 200, body = {}, headers = {} } = await service.answer(call);
    response.writeHead(status, { 'content-type': 'application/json', ...headers });
    response.end(typeof body === 'string' || Buffer.isBuffer(body) ? body : JSON.stringify(body));
  });
  const listen = (port) => once(server.listen({ port, host: '127.0.0.1', backlog: 2048 }), 'listening');
  await listen(0);
  const { port } = server.address();
  return Object.assign(service, {
    url: `http://127.0.0.1:${port}`,
    callsWith: (words) => service.calls.filter(({ raw }) => raw.includes(words)),
    up: () => listen(port),
    down() {
      server.close();
      server.closeAllConnections();
    },
  });
}
