import type { Socket } from 'node:net';
import kafkajs from 'kafkajs';
import { DECOMPRESSORS } from '../codecs.js';
import { BATCH_LIMITS, decodeFetchResponse } from '../fetch-response.js';
import { internal, prototypeOf, type Protocol } from './internals.js';

/** It also tells our connections from those of an application that uses the same copy of kafkajs. */
export const CLIENT_ID = 'afterthought';

interface Connection {
  clientId: string;
  host: string;
  port: number;
  socket?: Socket;
  connect: (this: Connection) => Promise<unknown>;
  send: (this: Connection, protocol: Protocol) => Promise<unknown>;
  rejectRequests(error: Error): void;
  disconnect(): Promise<unknown>;
}

/**
 * Uses our own decoder for fetches, and treats a timeout as a broken connection. kafkajs would go on using the
 * connection to a frozen broker, and only a connection error makes it refresh its metadata or try another seed.
 */
export function guardRequests(): void {
  const connection = prototypeOf('network/connection') as Connection;
  const { connect, send } = connection;
  connection.connect = async function () {
    const broker = `${this.host}:${this.port}`;
    if (this.clientId === CLIENT_ID && isUnresponsive(broker)) throw await dropConnection(this, broker);
    return connect.call(this);
  };
  connection.send = async function (protocol) {
    if (this.clientId !== CLIENT_ID) return send.call(this, protocol);
    const broker = `${this.host}:${this.port}`;
    if (isUnresponsive(broker)) throw await dropConnection(this, broker);
    const { apiName, apiVersion } = protocol.request;
    const decode = apiName === 'Fetch' && apiVersion === 11 ? decodeFetch : protocol.response.decode;
    try {
      return await send.call(this, { ...protocol, response: { ...protocol.response, decode } });
    } catch (error) {
      if (!(error instanceof Error && error.name === 'KafkaJSRequestTimeoutError')) throw error;
      if (this.socket) markUnresponsive(broker, this.socket);
      this.socket = undefined;
      throw await dropConnection(this, broker);
    }
  };
}

/** Fails the connection's other requests too, and returns the error. The next request connects again. */
async function dropConnection(connection: Connection, broker: string): Promise<Error> {
  const errors = internal('errors') as {
    KafkaJSConnectionError: new (message: string, details: object) => Error;
  };
  const error = new errors.KafkaJSConnectionError(`${broker} has stopped answering`, { broker });
  connection.rejectRequests(error);
  connection.socket?.destroy();
  // kafkajs would put a half-received response in front of the next socket's first one.
  Object.assign(connection, { chunks: [], bytesBuffered: 0, bytesNeeded: 4 });
  await connection.disconnect();
  return error;
}

function decodeFetch(payload: Buffer): Promise<object> {
  return decodeFetchResponse(payload, (messageSet) => {
    const Decoder = internal('protocol/decoder') as new (bytes: Buffer) => unknown;
    const decode = internal('protocol/messageSet/decoder') as (
      decoder: unknown,
      size: number,
    ) => Promise<unknown[]>;
    return decode(new Decoder(messageSet), messageSet.length);
  });
}

/** For the old message formats, which kafkajs still decodes. A codec that the application has set is left alone. */
export function addLegacyCodecs(): void {
  const codecs = kafkajs.CompressionCodecs as unknown as Record<string, () => unknown>;
  for (const [type, decompress] of Object.entries(DECOMPRESSORS)) {
    try {
      codecs[type]?.();
    } catch {
      codecs[type] = () => ({ decompress: (bytes: Buffer) => decompress?.(bytes, BATCH_LIMITS.bytes) });
    }
  }
}

// A circuit breaker for brokers that accept connections but do not answer, as a frozen one does. A process has
// dozens of clients, each with its own metadata. Without this, each would wait out a timeout, several times over.

/** If packets are being dropped, the old socket will never tell us anything, so the broker is tried again. */
const RETRY_AFTER_MS = 30_000;

const unresponsive = new Map<string, Socket>();

/** Requests to such a broker fail at once. `broker` is `host:port`. */
function isUnresponsive(broker: string): boolean {
  return unresponsive.has(broker);
}

/**
 * Takes over the socket on which a request timed out. A late answer on it means that the broker is working again,
 * and its closing means that the broker has ended and may have been restarted.
 */
function markUnresponsive(broker: string, socket: Socket): void {
  if (socket.destroyed) return;
  if (unresponsive.has(broker)) return void socket.destroy();
  unresponsive.set(broker, socket);
  const timer = setTimeout(() => socket.destroy(), RETRY_AFTER_MS).unref();
  for (const event of ['data', 'end', 'error', 'timeout'])
    socket.removeAllListeners(event).on(event, () => socket.destroy());
  socket.unref().once('close', () => {
    clearTimeout(timer);
    unresponsive.delete(broker);
  });
}
