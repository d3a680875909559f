import { asyncBufferFromFile, parquetMetadataAsync, parquetReadObjects } from 'hyparquet';
import { compressors } from 'hyparquet-compressors';
import { isJsonObject } from '../../../contract/json.js';
import { messageOf } from '../../../platform/runtime/errors.js';
import type { Row } from './row.js';

/** A row group is read whole, and takes several times this in memory. */
const MAX_GROUP_BYTES = 512 * 1024 * 1024;

/** Reads a Parquet file one row group at a time. A row's number stands for its line. */
export async function* readParquet(path: string | Buffer | undefined): AsyncGenerator<Row> {
  if (path === undefined)
    throw new Error('Parquet cannot be read from standard input. Name the file instead.');
  const file = await asyncBufferFromFile(String(path));
  const metadata = await parquetMetadataAsync(file).catch(damaged);
  let line = 0;
  for (const { num_rows, total_byte_size } of metadata.row_groups) {
    if (total_byte_size > MAX_GROUP_BYTES)
      throw new Error(
        `A row group takes more than ${MAX_GROUP_BYTES} bytes. Write the file with a smaller row_group_size.`,
      );
    const range = { rowStart: line, rowEnd: line + Number(num_rows) };
    for (const row of await parquetReadObjects({ file, metadata, compressors, ...range }).catch(damaged))
      yield { line: ++line, content: { kind: 'value', value: asJson(row) } };
  }
}

function damaged(error: unknown): never {
  throw new Error(`This Parquet file is damaged, cut short or gzipped (${messageOf(error)}).`, {
    cause: error,
  });
}

/** A struct has every field that any row has, so its nulls mean that this row lacks the field. */
function asJson(value: unknown, isNested = false): unknown {
  if (typeof value === 'bigint') return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  if (typeof value === 'number') return Number.isFinite(value) ? value : null;
  if (value instanceof Date) return value.toJSON();
  if (value instanceof Uint8Array) return Buffer.from(value).toString();
  if (Array.isArray(value)) return value.map((item) => asJson(item, true));
  if (!isJsonObject(value)) return value ?? null;
  const entries = Object.entries(value).filter(
    ([name, child]) => child != null || !isNested || name === 'content',
  );
  return Object.fromEntries(entries.map(([name, child]) => [name, asJson(child, true)]));
}
