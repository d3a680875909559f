import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { brotliCompressSync, deflateRawSync, deflateSync, gzipSync } from 'node:zlib';
import { describe, expect, it, onTestFinished } from 'vitest';
import { httpRequest, MAX_RESPONSE_BYTES } from '../../src/platform/remote/http-request.js';

async function serve(handle) {
  const server = createServer(handle).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

const post = (url, signal = new AbortController().signal) =>
  httpRequest(
    { url: new URL(url), headers: { authorization: 'Bearer key' }, body: Buffer.from('"é"') },
    signal,
  );

async function echo(request, response) {
  const { method, headers } = request;
  response.end(
    JSON.stringify([method, headers['content-length'], await text(request), headers.authorization]),
  );
}

describe('a request', () => {
  it('reuses its connection', async () => {
    const url = await serve((request, response) => response.end(String(request.socket.remotePort)));
    expect((await post(url)).text).toBe((await post(url)).text);
  });

  it.each([
    [307, ['POST', '4', '"é"', 'Bearer key']],
    [308, ['POST', '4', '"é"', 'Bearer key']],
    [302, ['GET', null, '', 'Bearer key']],
  ])('follows a redirect with status %d', async (status, expected) => {
    const url = await serve((request, response) =>
      request.url === '/'
        ? response.writeHead(status, { location: '/moved' }).end()
        : echo(request, response),
    );
    expect(JSON.parse((await post(url)).text)).toEqual(expected);
  });

  it('does not take the key along to another origin', async () => {
    const location = await serve(echo);
    const url = await serve((_, response) => response.writeHead(307, { location }).end());
    expect(JSON.parse((await post(url)).text)).toEqual(['POST', '4', '"é"', null]);
  });

  it('takes no service token or user id along to another origin either', async () => {
    const location = await serve((request, response) => response.end(JSON.stringify(request.headers)));
    const url = await serve((_, response) => response.writeHead(307, { location }).end());
    const headers = { 'x-service-token': 'private', 'x-user-id': 'private' };
    const { text } = await httpRequest({ url: new URL(url), headers }, new AbortController().signal);
    expect(JSON.parse(text).host).toBe(new URL(location).host);
    expect(text).not.toContain('private');
  });

  it('gives up on a loop of redirects', async () => {
    const url = await serve((_, response) => response.writeHead(307, { location: '/' }).end());
    await expect(post(url)).rejects.toThrow('too many redirects');
  });

  it('closes its connection when it is aborted during the answer', async () => {
    const aborter = new AbortController();
    let closed;
    const url = await serve((_, response) => {
      closed = once(response, 'close');
      response.write('{', () => aborter.abort());
    });
    await expect(post(url, aborter.signal)).rejects.toMatchObject({ kind: 'transient' });
    await closed;
  });

  it('reports an outage when the server does not speak TLS', async () => {
    const url = await serve(echo);
    await expect(post(url.replace('http', 'https'))).rejects.toMatchObject({ kind: 'outage' });
  });
});

describe('an answer', () => {
  it.each([
    ['gzip', gzipSync],
    ['deflate', deflateSync],
    ['deflate', deflateRawSync],
    ['br', brotliCompressSync],
  ])('is decompressed from %s, and loses its byte order mark', async (encoding, compress) => {
    const url = await serve((_, response) =>
      response.writeHead(200, { 'content-encoding': encoding }).end(compress('\ufeff"é"')),
    );
    expect((await post(url)).text).toBe('"é"');
  });

  it('that breaks off is a transient error', async () => {
    const url = await serve((_, response) => response.write('{', () => response.destroy()));
    await expect(post(url)).rejects.toMatchObject({ kind: 'transient' });
  });

  it('that passes the size limit is given up', async () => {
    const mebibyte = Buffer.alloc(2 ** 20);
    const url = await serve((_, response) => {
      for (let sent = 0; sent <= MAX_RESPONSE_BYTES; sent += mebibyte.length) response.write(mebibyte);
    });
    await expect(post(url)).rejects.toThrow('larger than 128 MiB');
  });
});
