import { readFileSync } from 'node:fs';

/** ClickHouse takes a parameter of up to 128 KiB. */
const MAX_LIST_CHARS = 30_000;

/** The distinct values, as JSON arrays that each fit in a parameter. */
export function* asJsonLists(values: Iterable<string>): Generator<string> {
  let list = '';
  for (const value of new Set(values)) {
    list += `${list && ','}${JSON.stringify(value)}`;
    if (list.length < MAX_LIST_CHARS) continue;
    yield `[${list}]`;
    list = '';
  }
  if (list) yield `[${list}]`;
}

/** Puts each parameter's value in its place. It is written in hexadecimal, so no value can become SQL. */
export function withLiterals(query: string, parameters: Record<string, string | number>): string {
  return query.replace(/\{(\w+):(\w+)\}/g, (whole, name: string, type: string) =>
    name in parameters
      ? `CAST(x'${Buffer.from(String(parameters[name])).toString('hex')}' AS ${type})`
      : whole,
  );
}

export function quoteName(name: string): string {
  return `\`${name.replace(/[`\\]/g, '\\$&')}\``;
}

/** Reads `src/<name>.sql`. The compiler does not copy SQL files, so the package ships them under `src/`. */
export function readQuery(name: string): string {
  return readFileSync(new URL(`../../../src/${name}.sql`, import.meta.url), 'utf8');
}
