// One JSON value can hold many records: an API's page, a data frame or an OTLP batch.
import { isJsonObject, type JsonObject } from '../../../contract/json.js';
import { spansIn } from '../spans/otlp.js';
import { listNames } from '../values.js';

/** A list counts as the records if one of its first rows is a record. The others may be bad rows. */
const ROWS_TRIED = 20;

/** The records in `value`, or why it is ambiguous. Undefined if it holds none. */
export function recordsIn(
  value: unknown,
  isRecord: (row: unknown) => boolean,
): unknown[] | string | undefined {
  if (!isJsonObject(value)) return undefined;
  const holdsRecords = (rows: unknown[] | undefined): rows is unknown[] =>
    rows?.slice(0, ROWS_TRIED).some(isRecord) ?? false;
  const whole =
    spansIn(value) ?? [rowsOfSplitFrame(value), rowsOfColumns(value), rowsByIndex(value)].find(holdsRecords);
  if (whole) return whole;
  const lists = listsIn(value).filter(([, rows]) => holdsRecords(rows));
  if (lists.length < 2) return lists[0]?.[1];
  return `holds several lists of records (${listNames(lists.map(([name]) => name))}). Save the one that you want as a file of its own.`;
}

/** The lists one or two levels down. Hugging Face wraps each row in `row`, and Elasticsearch in `_source`. */
function listsIn(value: JsonObject, depth = 1): [name: string, rows: unknown[]][] {
  return Object.entries(value).flatMap(([name, child]): [string, unknown[]][] => {
    if (isJsonObject(child)) return depth < 2 ? listsIn(child, depth + 1) : [];
    if (!Array.isArray(child)) return [];
    return [
      [
        name,
        child.map((row: unknown) =>
          isJsonObject(row) ? ([row.row, row._source].find(isJsonObject) ?? row) : row,
        ),
      ],
    ];
  });
}

/** pandas's `orient="split"`. */
function rowsOfSplitFrame({ columns, data }: JsonObject): unknown[] | undefined {
  if (!Array.isArray(columns) || !Array.isArray(data)) return undefined;
  return data.map((cells: unknown): unknown =>
    Array.isArray(cells) ? Object.fromEntries(columns.map((name, at) => [name, cells[at]])) : cells,
  );
}

/** pandas's default, `{column: {index: value}}`, or `{column: [value]}`. */
function rowsOfColumns(value: JsonObject): unknown[] | undefined {
  const rows = new Map<string, [string, unknown][]>();
  for (const [name, column] of Object.entries(value)) {
    if (typeof column !== 'object' || column === null) return undefined;
    for (const [index, cell] of Object.entries(column))
      if (!rows.get(index)?.push([name, cell])) rows.set(index, [[name, cell]]);
  }
  const width = Object.keys(value).length;
  return width > 1 && [...rows.values()].every((cells) => cells.length === width)
    ? [...rows.values()].map((cells) => Object.fromEntries(cells))
    : undefined;
}

/** pandas's `orient="index"`. */
function rowsByIndex(value: JsonObject): unknown[] | undefined {
  return Object.keys(value).every((key) => /^\d+$/.test(key)) ? Object.values(value) : undefined;
}
