import { existsSync, readdirSync, rmSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import type { ClickHouseClient, ClickHouseSettings } from '@clickhouse/client';
import type { Session } from 'chdb';
import { bulkhead } from 'cockatiel';
import { codeOf, FatalError, messageOf } from '../../runtime/errors.js';
import type { Caller, Connection, Use } from '../connection.js';
import { quoteName } from '../sql.js';
import { clientOf } from './client.js';

/** A backup names its snapshot with this and its process id. */
export const SNAPSHOT = 'backup';

const MIB = 1024 * 1024;
const USER_SQL_COMMENT = 'afterthought sql';

/** A query's own SETTINGS clause can raise these limits. They guard against accidents only. */
const USER_SQL: ClickHouseSettings = {
  log_comment: USER_SQL_COMMENT,
  max_threads: Math.max(1, Math.floor(availableParallelism() / 2)),
  max_memory_usage: String(1024 * MIB),
  max_bytes_before_external_group_by: String(256 * MIB),
  max_bytes_before_external_sort: String(256 * MIB),
  // The engine keeps the whole result in memory, and does not count it towards max_memory_usage.
  max_result_bytes: String(256 * MIB),
};

/** A query that is still waiting for a thread cannot be cancelled yet, so cancelling is repeated. */
const CANCEL_INTERVAL_MS = 50;

/** Opens chDB, the in-process ClickHouse engine. Returns undefined if it cannot lock the folder. */
export async function openEngine(folder: string): Promise<Connection | undefined> {
  const [chdb, { createChdbConnection }] = await Promise.all([
    import('chdb'),
    import('chdb/connection'),
  ]).catch((error: unknown) => {
    throw new FatalError(
      `The embedded store cannot run here (${messageOf(error)}). Install without --omit=optional, or set CLICKHOUSE_URL.`,
    );
  });

  /** Keeps the folder locked between queries. */
  let anchor: Session;
  try {
    anchor = new chdb.Session(folder);
  } catch {
    return undefined;
  }
  removeAbandonedSnapshots(folder);
  const running = new Map<Promise<unknown>, Caller>();
  let alone: Promise<unknown> = Promise.resolve();
  let closed = false;

  // A query takes one of libuv's four threads, which compression and file access also need, and chDB runs the
  // queries that have parameters one after another. So the other callers get one query at a time each, and a recall two.
  const queues = {
    client: bulkhead(1, Infinity),
    recall: bulkhead(2, Infinity),
    user: bulkhead(1, Infinity),
  };

  /** Cancels the queries that match `where` until `work` has ended. It does not need one of libuv's threads. */
  async function cancelUntilEnded(where: string, work: Promise<unknown>): Promise<void> {
    const timer = setInterval(() => {
      try {
        anchor.query(`KILL QUERY WHERE ${where} ASYNC`);
      } catch {
        // The engine may be short of memory. The next attempt follows shortly.
      }
    }, CANCEL_INTERVAL_MS);
    await Promise.allSettled([work]);
    clearInterval(timer);
  }

  const keptForRecalls: { database: string | undefined; client: ClickHouseClient }[] = [];

  // Settings persist on an embedded connection, so each use opens a new one. Only recalls, which always have the same
  // settings and cannot spare the time, use theirs again.
  async function onConnection<T>(
    { caller, database, abandoned }: Use,
    work: (client: ClickHouseClient) => Promise<T>,
  ): Promise<T> {
    if (closed) throw new Error('It has been closed.');
    abandoned?.throwIfAborted();
    const at = caller === 'recall' ? keptForRecalls.findIndex((one) => one.database === database) : -1;
    const [kept] = at === -1 ? [] : keptForRecalls.splice(at, 1);
    const client =
      kept?.client ?? clientOf(createChdbConnection({ path: folder }), caller === 'user' ? USER_SQL : {});
    const result = (async () => {
      if (database && !kept) await client.command({ query: `USE ${quoteName(database)}` });
      return work(client);
    })();
    const cancel = (): void =>
      void cancelUntilEnded(`Settings['log_comment'] = '${USER_SQL_COMMENT}'`, result);
    if (caller === 'user') abandoned?.addEventListener('abort', cancel);
    let keeps = false;
    try {
      const value = await result;
      keeps = caller === 'recall';
      return value;
    } finally {
      abandoned?.removeEventListener('abort', cancel);
      if (keeps) keptForRecalls.push({ database, client });
      else await client.close();
    }
  }

  return {
    name: `The embedded store in ${folder}`,
    use(use, work) {
      const { caller } = use;
      const start = (): ReturnType<typeof work> => onConnection(use, work);
      const enqueue = (): ReturnType<typeof work> =>
        caller === 'self' || caller === 'alone' ? start() : queues[caller].execute(start);
      // A query that runs alone waits for those before it, and those after it wait for it. A user's SQL takes no part.
      const earlier =
        caller === 'alone' ? [...running].flatMap(([other, by]) => (by === 'user' ? [] : other)) : [alone];
      const result = (caller === 'user' ? enqueue() : Promise.allSettled(earlier).then(enqueue)).finally(() =>
        running.delete(result),
      );
      if (caller === 'alone') alone = result;
      running.set(result, caller);
      return result;
    },
    isInProcess: () => Promise.resolve(true),
    // A process that exits while the engine runs a query crashes, so this waits until every query has ended.
    async close() {
      closed = true;
      await cancelUntilEnded('true', Promise.allSettled(running.keys()));
      await Promise.all(keptForRecalls.map(({ client }) => client.close()));
      anchor.close();
    },
  };
}

/** The links of a backup that was killed would keep erased rows on disk. */
function removeAbandonedSnapshots(folder: string): void {
  const shadow = join(folder, 'shadow');
  for (const name of existsSync(shadow) ? readdirSync(shadow) : []) {
    try {
      if (name.startsWith(SNAPSHOT)) process.kill(Number(name.slice(SNAPSHOT.length)), 0);
    } catch (error) {
      if (codeOf(error) === 'ESRCH') rmSync(join(shadow, name), { recursive: true, force: true });
    }
  }
}
