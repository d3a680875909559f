import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import { Agent } from 'node:http';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { codeOf, FatalError } from '../../runtime/errors.js';
import type { Log } from '../../runtime/log.js';
import { finishesWithin } from '../../runtime/runtime.js';
import { httpConnection, type Connection } from '../connection.js';
import { openEngine } from './engine.js';
import { createHttpInterface } from './http-interface.js';

const WAIT_MS = 60_000;
const POLL_MS = 100;
const LAST_REQUESTS_MS = 2000;
/** The kernel's limit is 104 bytes on macOS and 108 on Linux. */
const MAX_SOCKET_PATH_BYTES = 100;
const SOCKET = 'clickhouse.sock';
const SHORT_FOLDER_PREFIX = 'afterthought-socket-';

interface Embedding {
  dataDir: string;
  /** Serve the store to other processes over a socket while this process has the folder locked. */
  serve: boolean;
  log: Log;
}

/** Opens the store in this process or, if another process has it locked, connects to that one's socket. */
export function embeddedConnection(embedding: Embedding): Connection {
  let current: Promise<Connection> | undefined;
  const closed = new AbortController();
  const connect = (): Promise<Connection> => (current ??= acquire(embedding, closed.signal));
  return {
    name: `The embedded store in ${embedding.dataDir}`,
    async use(use, work) {
      for (;;) {
        closed.signal.throwIfAborted();
        const connection = connect();
        try {
          return await (await connection).use(use, work);
        } catch (error) {
          // The serving process has exited and never received this request, so it is safe to retry.
          if (codeOf(error) !== 'ECONNREFUSED' && !(codeOf(error) === 'ENOENT' && isConnectError(error)))
            throw error;
          if (current === connection) current = undefined;
        }
      }
    },
    isInProcess: async () => (await connect()).isInProcess(),
    async close() {
      closed.abort(new Error('It has been closed.'));
      await (await current?.catch(() => undefined))?.close();
    },
  };
}

function isConnectError(error: unknown): boolean {
  return (error as { syscall?: string }).syscall === 'connect';
}

async function acquire({ dataDir, serve, log }: Embedding, closed: AbortSignal): Promise<Connection> {
  const folder = join(dataDir, 'clickhouse');
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
  } catch (error) {
    throw new FatalError(`DATA_DIR: cannot create ${folder} (${String(codeOf(error))})`);
  }
  // A service waits for as long as another process holds the folder, so that a slow command cannot make it fail.
  for (let waited = 0; waited <= WAIT_MS || (serve && seemsLocked(folder)); waited += POLL_MS) {
    closed.throwIfAborted();
    const socketPath = await liveSocket(dataDir);
    if (socketPath) return httpConnection('http://localhost', new Agent({ socketPath } as object));
    // The engine prints an error each time it finds the folder locked, so try rarely while the owner is
    // alive.
    const engine = !seemsLocked(folder) || waited % 10_000 === 5000 ? await openEngine(folder) : undefined;
    if (engine) return serve ? serveOnSocket(engine, dataDir) : engine;
    if (waited === 1000) log.warn(`Waiting for another process to release ${folder}`);
    await sleep(POLL_MS);
  }
  throw new FatalError(`Cannot open ${folder}: another command still holds it, or it cannot be read.`);
}

function seemsLocked(folder: string): boolean {
  try {
    const pid = Number(/PID: (\d+)/.exec(readFileSync(join(folder, 'status'), 'utf8'))?.[1]);
    return pid !== process.pid && process.kill(pid, 0);
  } catch {
    return false;
  }
}

async function liveSocket(dataDir: string): Promise<string | undefined> {
  try {
    const path = join(realpathSync(join(dataDir, 'socket')), SOCKET);
    const socket = connect(path);
    await once(socket, 'connect');
    socket.destroy();
    return path;
  } catch {
    return undefined;
  }
}

/**
 * Serves the engine on a Unix socket. The folder's permissions keep other users out. If the path is too long
 * for a socket, `socket` is a symlink to a temporary folder.
 */
async function serveOnSocket(engine: Connection, dataDir: string): Promise<Connection> {
  const entry = join(realpathSync(dataDir), 'socket');
  removeSocketFolder(entry);
  if (Buffer.byteLength(join(entry, SOCKET)) <= MAX_SOCKET_PATH_BYTES) mkdirSync(entry, { mode: 0o700 });
  else symlinkSync(mkdtempSync(join(tmpdir(), SHORT_FOLDER_PREFIX)), entry);

  const server = createHttpInterface(engine).listen(join(realpathSync(entry), SOCKET));
  await once(server, 'listening');
  return {
    ...engine,
    async close() {
      // Other commands' requests get a moment to finish, and their next ones open the store themselves.
      await finishesWithin(LAST_REQUESTS_MS, new Promise((resolve) => server.close(resolve)));
      removeSocketFolder(entry);
      await engine.close();
      server.closeAllConnections();
    },
  };
}

function removeSocketFolder(entry: string): void {
  try {
    const target = realpathSync(entry);
    if (basename(target).startsWith(SHORT_FOLDER_PREFIX)) rmSync(target, { recursive: true, force: true });
  } catch {
    // There is no folder, or the link leads nowhere.
  }
  rmSync(entry, { recursive: true, force: true });
}
