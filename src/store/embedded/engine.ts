import { createClient, type ClickHouseClient } from '@clickhouse/client';
import { FatalError, messageOf } from '../../runtime/errors.js';
import { QUIET, type Connection } from '../connection.js';
import { quoteName } from '../sql.js';

/** Opens chDB, the in-process ClickHouse engine. Returns undefined if it cannot lock the folder. */
export async function openEngine(folder: string): Promise<Connection | undefined> {
  const { createChdbConnection } = await import('chdb/connection').catch((error: unknown) => {
    throw new FatalError(`The embedded store cannot run here (${messageOf(error)}). Set CLICKHOUSE_URL.`);
  });
  // The hook is experimental, and its types come from another copy of the client's.
  const connect = (): ClickHouseClient =>
    createClient({ connection: createChdbConnection({ path: folder }) as never, log: QUIET });

  let anchor: ClickHouseClient;
  try {
    anchor = connect();
  } catch {
    return undefined;
  }
  const running = new Set<Promise<unknown>>();

  // Settings persist on an embedded connection, so each use opens a new one. That takes about 1 ms.
  async function onNewConnection<T>(
    database: string | undefined,
    work: (client: ClickHouseClient) => Promise<T>,
  ): Promise<T> {
    const client = connect();
    try {
      if (database) await client.command({ query: `USE ${quoteName(database)}` });
      return await work(client);
    } finally {
      await client.close();
    }
  }

  return {
    name: `The embedded store in ${folder}`,
    use(database, work) {
      const result = onNewConnection(database, work).finally(() => running.delete(result));
      running.add(result);
      return result;
    },
    async close() {
      await Promise.allSettled(running);
      await anchor.close();
    },
  };
}
