// Defaults differ between ClickHouse versions and between users' profiles, so we set everything that we rely on.
// Every setting here must exist in the oldest supported version, because a server refuses one that it lacks.
import { randomUUID } from 'node:crypto';
import type { ClickHouseSettings } from '@clickhouse/client';

/** Tells our own queries from a user's SQL, in a server's query log and on the embedded store's socket. */
export const OWN_QUERY = { log_comment: 'afterthought' };
export const QUERY_ALONE = { log_comment: 'afterthought alone' };

function settingsOfAnyQuery(): ClickHouseSettings {
  return {
    // The views are expanded with the settings of the query that reads them.
    join_use_nulls: 0,
    prefer_column_name_to_alias: 0,
    aggregate_functions_null_for_empty: 0,
    enable_analyzer: 1,
    // On ClickHouse Cloud, the next query may go to a replica that has not yet seen the last insert.
    select_sequential_consistency: '1',
    // Replicated tables drop an insert that equals a recent one, but a second mark for a week is a new change.
    // Newer servers can ignore `insert_deduplicate`. Every version compares the token instead of the rows.
    insert_deduplicate: 0,
    insert_deduplication_token: randomUUID(),
    // Otherwise an error in the middle of a result arrives as one more row.
    http_write_exception_in_output_format: 0,
    date_time_output_format: 'iso',
    output_format_json_quote_64bit_integers: 0,
    output_format_json_escape_forward_slashes: 0,
    output_format_json_named_tuples_as_objects: 1,
  };
}

/** Call this once for each statement, because the result holds a token that must not be used twice. */
export function settingsOfOwnQuery(): ClickHouseSettings {
  return {
    ...settingsOfAnyQuery(),
    ...OWN_QUERY,
    // The server then answers a failed query with its error, and not with part of a result.
    wait_end_of_query: 1,
    async_insert: 0,
    wait_for_async_insert: 1,
    data_type_default_nullable: 0,
    date_time_input_format: 'best_effort',
    input_format_skip_unknown_fields: 0,
    input_format_null_as_default: 1,
    input_format_json_throw_on_bad_escape_sequence: 0,
    // One import can span years.
    max_partitions_per_insert_block: '0',
  };
}

export function settingsOfUserSql({
  format,
  readonly,
}: {
  format: string;
  readonly: boolean;
}): ClickHouseSettings {
  return {
    ...settingsOfAnyQuery(),
    default_format: format as ClickHouseSettings['default_format'],
    cancel_http_readonly_queries_on_client_close: 1,
    ...(readonly && { readonly: '2' }),
  };
}
