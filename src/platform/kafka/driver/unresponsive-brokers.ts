// A circuit breaker for brokers that accept connections but do not answer, as a frozen one does. A process has
// dozens of clients, each with its own metadata. Without this, each would wait out a timeout, several times over.
import type { Socket } from 'node:net';

/** If packets are being dropped, the old socket will never tell us anything, so the broker is tried again. */
const RETRY_AFTER_MS = 30_000;

const unresponsive = new Map<string, Socket>();

/** Requests to such a broker fail at once. `broker` is `host:port`. */
export function isUnresponsive(broker: string): boolean {
  return unresponsive.has(broker);
}

/**
 * Takes over the socket on which a request timed out. A late answer on it means that the broker is working again,
 * and its closing means that the broker has ended and may have been restarted.
 */
export function markUnresponsive(broker: string, socket: Socket): void {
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
