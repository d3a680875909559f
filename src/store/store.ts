import type { Readable } from 'node:stream';
import type { ClickHouseClient, ClickHouseSettings } from '@clickhouse/client';
import { FatalError, isBug, messageOf } from '../runtime/errors.js';
import type { Log } from '../runtime/log.js';
import { clickHouseErrorOf, httpConnection, type Connection } from './connection.js';
import { embeddedConnection } from './embedded/connection.js';
import { quoteName } from './sql.js';
import type { Table } from './tables.js';

/** Defaults differ between ClickHouse versions, so we set everything that we rely on. */
const OUTPUT: ClickHouseSettings = {
  date_time_output_format: 'iso',
  output_format_json_quote_64bit_integers: 0,
  output_format_json_escape_forward_slashes: 0,
  output_format_json_named_tuples_as_objects: 1,
};
const SETTINGS: ClickHouseSettings = {
  ...OUTPUT,
  async_insert: 0,
  wait_for_async_insert: 1,
  date_time_input_format: 'best_effort',
  input_format_skip_unknown_fields: 0,
  input_format_null_as_default: 1,
  input_format_json_throw_on_bad_escape_sequence: 0,
  // One import can span years.
  max_partitions_per_insert_block: '0',
};

/** A list is passed as JSON text, and read with JSONExtract. */
export type Parameters = Record<string, string | number>;

export interface StoreLocation {
  /** Unset: embedded, under `dataDir`. */
  url: string | undefined;
  dataDir: string;
  database: string;
}

/** ClickHouse, with the same SQL whether it is embedded or a server. Nothing here retries. */
export class Store {
  readonly #connection: Connection;
  readonly #database: string;
  readonly #embedded: boolean;

  constructor({ url, dataDir, database }: StoreLocation, options: { serve: boolean; log: Log }) {
    this.#connection = url ? httpConnection(url) : embeddedConnection({ dataDir, ...options });
    this.#database = database;
    this.#embedded = !url;
  }

  async ping(): Promise<void> {
    await this.#use(undefined, (client) => client.command({ query: 'SELECT 1' }));
  }

  async createDatabase(): Promise<void> {
    const exists = await this.#use(undefined, async (client) => {
      const query = 'SELECT name FROM system.databases WHERE name = {name:String}';
      return (
        await client.query({ query, query_params: { name: this.#database }, format: 'JSONEachRow' })
      ).json();
    });
    // Check first, because a user with access to this database may lack the right to create databases.
    if (exists.length > 0) return;
    await this.#use(undefined, (client) =>
      client.command({ query: `CREATE DATABASE IF NOT EXISTS ${quoteName(this.#database)}` }),
    );
  }

  rows<Row>(query: string, query_params: Parameters = {}): Promise<Row[]> {
    return this.#use(this.#database, async (client) =>
      (
        await client.query({ query, query_params, format: 'JSONEachRow', clickhouse_settings: SETTINGS })
      ).json<Row>(),
    );
  }

  async run(query: string, query_params: Parameters = {}): Promise<void> {
    const clickhouse_settings = { ...SETTINGS, wait_end_of_query: 1 } as const;
    await this.#use(this.#database, (client) => client.command({ query, query_params, clickhouse_settings }));
  }

  /** Rewrites the rows on disk, where a plain DELETE would only hide them, and waits until that is done. */
  async mutate(table: Table, change: string, where: string, parameters: Parameters = {}): Promise<void> {
    await this.run(
      `ALTER TABLE ${table} ${change} WHERE ${where} SETTINGS mutations_sync = 2, allow_nondeterministic_mutations = 1`,
      parameters,
    );
    // The old parts stay on disk until a background cleanup, and a CLI command exits before that runs.
    // Dropping a partition triggers the cleanup at once, even if the partition does not exist.
    if (this.#embedded) await this.run(`ALTER TABLE ${table} DROP PARTITION ID '197001'`);
  }

  async insert(table: Table, values: readonly object[]): Promise<void> {
    if (values.length === 0) return;
    await this.#use(this.#database, (client) =>
      client.insert({ table, values, format: 'JSONEachRow', clickhouse_settings: SETTINGS }),
    );
  }

  /** Runs a user's SQL and passes the output to `read`, in `format` unless the query has a FORMAT clause. */
  raw<T>(
    query: string,
    options: { format: string; readonly: boolean },
    read: (output: Readable) => Promise<T>,
  ): Promise<T> {
    const clickhouse_settings = {
      ...OUTPUT,
      default_format: options.format,
      ...(options.readonly && { readonly: '2' }),
    };
    return this.#use(this.#database, async (client) =>
      read(
        (await client.exec({ query, clickhouse_settings: clickhouse_settings as ClickHouseSettings })).stream,
      ),
    );
  }

  close(): Promise<void> {
    return this.#connection.close();
  }

  async #use<T>(database: string | undefined, work: (client: ClickHouseClient) => Promise<T>): Promise<T> {
    try {
      return await this.#connection.use(database, work);
    } catch (error) {
      // A truncated response causes a SyntaxError. Treat that as an outage, not as a bug.
      if (error instanceof FatalError || (isBug(error) && !(error instanceof SyntaxError))) throw error;
      const serverError = clickHouseErrorOf(error);
      const source = serverError ? `ClickHouse (${serverError.type})` : this.#connection.name;
      throw new Error(`${source}: ${withoutRowData(messageOf(error))}`, { cause: error });
    }
  }
}

/** The error for a failed insert quotes the row, which may contain a user's conversation. */
function withoutRowData(message: string): string {
  return message.replace(/(?: before: '|: While executing |\bRow \d+:).*/s, '').trim();
}
