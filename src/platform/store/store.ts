import type { Readable } from 'node:stream';
import type { ClickHouseClient, ClickHouseSettings } from '@clickhouse/client';
import type { Log } from '../runtime/log.js';
import { httpConnection, type Connection, type Use } from './connection.js';
import { embeddedConnection } from './embedded/connection.js';
import { storeErrorOf } from './errors.js';
import { OWN_QUERY, QUERY_ALONE, settingsOfOwnQuery, settingsOfUserSql } from './query-settings.js';
import { asJsonLists, quoteName, withLiterals } from './sql.js';
import type { Table } from './tables.js';

/** A list is passed as JSON text, and read with JSONExtract. */
export type Parameters = Record<string, string | number>;

interface StoreLocation {
  /** Unset: embedded, under `dataDir`. */
  url: string | undefined;
  dataDir: string;
  database: string;
}

type Asker = Pick<Use, 'caller' | 'abandoned'>;

/** ClickHouse, with the same SQL whether it is embedded or a server. Nothing here retries. */
export class Store {
  readonly #location: StoreLocation;
  readonly #connection: Connection;
  readonly #asker: Asker;

  constructor(
    location: StoreLocation,
    options: { serve: boolean; log: Log } | { connection: Connection; asker: Asker },
  ) {
    const { url, dataDir } = location;
    this.#location = location;
    this.#asker = 'asker' in options ? options.asker : { caller: 'self' };
    if ('connection' in options) this.#connection = options.connection;
    else this.#connection = url ? httpConnection(url) : embeddedConnection({ dataDir, ...options });
  }

  /**
   * The same store, for answering requests. However many there are, they leave room for the service's work.
   * Once `abandoned` aborts, the queries that are still waiting do not run.
   */
  forClients(abandoned?: AbortSignal): Store {
    return new Store(this.#location, {
      connection: this.#connection,
      asker: { caller: 'client', abandoned },
    });
  }

  /** The same store for recalls, whose queries wait for no others. */
  forRecalls(): Store {
    return new Store(this.#location, {
      connection: this.#connection,
      asker: { ...this.#asker, caller: 'recall' },
    });
  }

  /** Whether this process holds an embedded store itself, so that no running service depends on it. */
  isInProcess(): Promise<boolean> {
    return this.#connection.isInProcess();
  }

  async ping(): Promise<void> {
    await this.engineVersion();
  }

  async engineVersion(): Promise<string> {
    const [row] = await this.#outsideDatabase<{ version: string }>('SELECT version() AS version');
    return row?.version ?? '';
  }

  async createDatabase(): Promise<void> {
    const { database } = this.#location;
    const query = 'SELECT name FROM system.databases WHERE name = {database:String}';
    // Check first, because a user with access to this database may lack the right to create databases.
    if ((await this.#outsideDatabase(query, { database })).length > 0) return;
    await this.#use({ database: undefined }, (client) =>
      client.command({
        query: `CREATE DATABASE IF NOT EXISTS ${quoteName(database)}`,
        clickhouse_settings: OWN_QUERY,
      }),
    );
  }

  rows<Row>(query: string, parameters: Parameters = {}): Promise<Row[]> {
    // chDB runs the queries that have parameters one after another.
    if (this.#asker.caller === 'recall' && !this.#location.url)
      [query, parameters] = [withLiterals(query, parameters), {}];
    // The embedded engine has its own queue, and checks the signal there. A server's queries wait for a socket.
    const signal = this.#location.url ? this.#asker.abandoned : undefined;
    return this.#use({}, (client) => queryRows(client, query, parameters, settingsOfOwnQuery(), signal));
  }

  /** For a query that always gives one row, such as an aggregate without GROUP BY. */
  async row<Row>(query: string, parameters: Parameters = {}): Promise<Row> {
    const [row] = await this.rows<Row>(query, parameters);
    if (!row) throw new Error('A query that always has a row returned none.');
    return row;
  }

  /** Those of `values` that the column holds. */
  async among(table: Table, column: string, values: Iterable<string>): Promise<Set<string>> {
    const found = new Set<string>();
    for (const list of asJsonLists(values)) {
      const rows = await this.rows<{ value: string }>(
        `SELECT DISTINCT ${column} AS value FROM ${table}
         WHERE ${column} IN (SELECT arrayJoin(JSONExtract({list:String}, 'Array(String)')))`,
        { list },
      );
      for (const { value } of rows) found.add(value);
    }
    return found;
  }

  /** Runs statements on an embedded store while none of our other queries, from any process, is running. */
  async runAlone(statements: readonly string[]): Promise<void> {
    await this.#use({ caller: 'alone' }, (client) =>
      client.command({ query: statements.join('; '), clickhouse_settings: QUERY_ALONE }),
    );
  }

  /** Runs a statement that returns nothing. */
  async run(query: string, parameters?: Parameters): Promise<void> {
    // The client can move large parameters out of the URL only for a query that asks for rows.
    if (parameters) await this.rows(query, parameters);
    else
      await this.#use({}, (client) => client.command({ query, clickhouse_settings: settingsOfOwnQuery() }));
  }

  /** Rewrites the rows on disk, where a plain DELETE would only hide them, and waits until that is done. */
  async mutate(table: Table, change: string, where: string, parameters: Parameters = {}): Promise<void> {
    const settings = {
      ...settingsOfOwnQuery(),
      mutations_sync: '2',
      allow_nondeterministic_mutations: 1,
    } as const;
    await this.#use({}, (client) =>
      queryRows(client, `ALTER TABLE ${table} ${change} WHERE ${where}`, parameters, settings),
    );
    // The old parts stay on disk until a background cleanup, and a CLI command exits before that runs.
    // Dropping a partition triggers the cleanup at once, even if the partition does not exist.
    if (!this.#location.url) await this.run(`ALTER TABLE ${table} DROP PARTITION ID '197001'`);
  }

  /** Like `mutate`, which takes a while even if no row matches. It returns whether any did. */
  async mutateIfAny(
    table: Table,
    change: string,
    where: string,
    parameters: Parameters = {},
  ): Promise<boolean> {
    if ((await this.rows(`SELECT 1 FROM ${table} WHERE ${where} LIMIT 1`, parameters)).length === 0)
      return false;
    await this.mutate(table, change, where, parameters);
    return true;
  }

  /** `columns` must be given if the rows have an EPHEMERAL column. */
  async insert(table: Table, values: readonly object[], columns?: [string, ...string[]]): Promise<void> {
    if (values.length === 0) return;
    await this.#use({}, (client) =>
      client.insert({
        table,
        values,
        columns,
        format: 'JSONEachRow',
        clickhouse_settings: settingsOfOwnQuery(),
      }),
    );
  }

  /** Runs a user's SQL and passes the output to `read`, in `format` unless the query has a FORMAT clause. */
  raw<T>(
    query: string,
    options: { format: string; readonly: boolean },
    read: (output: Readable) => Promise<T>,
  ): Promise<T> {
    return this.#use({ caller: 'user' }, async (client) =>
      read((await client.exec({ query, clickhouse_settings: settingsOfUserSql(options) })).stream),
    );
  }

  /** Ends the queries that are still running. An embedded engine is idle once this resolves. */
  close(): Promise<void> {
    return this.#connection.close();
  }

  /** Needs neither our database nor any setting that an old server lacks. */
  #outsideDatabase<Row>(query: string, parameters: Parameters = {}): Promise<Row[]> {
    return this.#use({ database: undefined }, (client) => queryRows(client, query, parameters, OWN_QUERY));
  }

  async #use<T>(use: Partial<Use>, work: (client: ClickHouseClient) => Promise<T>): Promise<T> {
    try {
      this.#asker.abandoned?.throwIfAborted();
      return await this.#connection.use({ ...this.#asker, database: this.#location.database, ...use }, work);
    } catch (error) {
      throw storeErrorOf(error, this.#connection.name);
    }
  }
}

async function queryRows<Row>(
  client: ClickHouseClient,
  query: string,
  query_params: Parameters,
  clickhouse_settings: ClickHouseSettings,
  abort_signal?: AbortSignal,
): Promise<Row[]> {
  return (
    await client.query({ query, query_params, format: 'JSONEachRow', clickhouse_settings, abort_signal })
  ).json<Row>();
}
