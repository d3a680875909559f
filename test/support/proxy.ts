import { once } from 'node:events';
import { connect, createServer } from 'node:net';

export const API = {
  Produce: 0,
  OffsetCommit: 8,
  InitProducerId: 22,
  AddOffsetsToTxn: 25,
  EndTxn: 26,
  TxnOffsetCommit: 28,
};

/** A loopback port in front of another, which can go down. `relay` carries what clients send. */
export async function proxyTo(targetPort, relay = (client, upstream) => client.pipe(upstream)) {
  const sockets = new Set();
  const server = createServer({ noDelay: true }, (client) => {
    const upstream = connect({ port: targetPort, host: '127.0.0.1', noDelay: true });
    for (const socket of [client, upstream]) {
      sockets.add(socket);
      socket.on('error', () => {}).on('close', () => sockets.delete(socket));
    }
    upstream.on('close', () => client.destroy()).pipe(client);
    client.on('close', () => client.lingers || upstream.destroy());
    relay(client, upstream);
  });
  const up = (port) => once(server.listen(port, '127.0.0.1'), 'listening');
  await up(0);
  const { port } = server.address();
  return {
    port,
    up: () => up(port),
    down() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}

/** A proxy that reads Kafka's framing, so that a fault can strike at one kind of request. */
export async function kafkaProxyTo(targetPort) {
  let trap;
  const proxy = await proxyTo(targetPort, async (client, upstream) => {
    let pending = Buffer.alloc(0);
    try {
      for await (const chunk of client) {
        pending = Buffer.concat([pending, chunk]);
        while (pending.length >= 4 && pending.length >= 4 + pending.readInt32BE()) {
          const request = pending.subarray(0, 4 + pending.readInt32BE());
          pending = pending.subarray(request.length);
          if (trap?.api === request.readInt16BE(4) && request.includes(trap.words) && trap.skip-- === 0)
            await spring(request, client, upstream);
          else upstream.write(request);
        }
      }
    } catch {
      // The client has gone.
    }
  });

  function spring(request, client, upstream) {
    const { caught } = trap;
    trap = undefined;
    client.lingers = true;
    return new Promise((done) =>
      caught({
        /** The broker gets it, late, and its answer goes back. */
        release: () => done(upstream.write(request)),
        /** The broker never gets it. */
        drop: () => done(upstream.destroy()),
        /** The broker carries it out, and the connection is cut before the acknowledgement. */
        async loseAnswer() {
          upstream.unpipe(client).write(request);
          await once(upstream.resume(), 'data');
          done(upstream.destroy());
        },
      }),
    );
  }

  /** Holds the next request of a kind that names `words`, after letting `skip` such pass. */
  const hold = (api, words, skip = 0) => new Promise((caught) => (trap = { api, words, skip, caught }));
  return { ...proxy, hold };
}
