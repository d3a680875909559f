// A span's attributes, from OTLP JSON or from the JSON that an SDK exports.
import { isJsonObject, type JsonObject } from '../../../contract/json.js';
import { objectsIn, parseIfJson } from '../values.js';

export type Attributes = ReadonlyMap<string, unknown>;

export function attributesOf(holder: unknown): Attributes {
  const attributes = isJsonObject(holder) ? parseIfJson(holder.attributes) : undefined;
  return new Map(
    Array.isArray(attributes)
      ? otlpEntries(attributes)
      : isJsonObject(attributes)
        ? flattened(attributes, '')
        : inColumns(holder),
  );
}

/** Phoenix's data frames have a column for each attribute that any of their spans has. */
function inColumns(row: unknown): [string, unknown][] {
  const columns = Object.entries(isJsonObject(row) ? row : {}).filter(
    ([name, value]) => name.startsWith('attributes.') && value != null,
  );
  return flattened(
    Object.fromEntries(columns.map(([name, value]) => [name.slice('attributes.'.length), value])),
    '',
  );
}

export function firstOf(attributes: Attributes, ...names: string[]): unknown {
  return names.map((name) => attributes.get(name)).find((value) => value != null);
}

export function eventsOf(span: JsonObject): { name: unknown; attributes: Attributes }[] {
  return objectsIn(parseIfJson(span.events)).map((event) => ({
    name: event.name,
    attributes: attributesOf(event),
  }));
}

/** Rebuilds a list that was flattened into attributes such as `list.0.field`. */
export function listAt(attributes: Attributes, name: string): Attributes[] {
  const whole = attributes.get(name);
  if (Array.isArray(whole))
    return whole.map((item) => new Map(isJsonObject(item) ? flattened(item, '') : []));
  const items = new Map<number, Map<string, unknown>>();
  for (const [key, value] of attributes) {
    const [, index, field] =
      (key.startsWith(`${name}.`) && /^(\d+)\.(.+)$/.exec(key.slice(name.length + 1))) || [];
    if (field)
      items.set(Number(index), (items.get(Number(index)) ?? new Map<string, unknown>()).set(field, value));
  }
  return [...items].sort(([a], [b]) => a - b).map(([, item]) => item);
}

function flattened(object: JsonObject, prefix: string): [string, unknown][] {
  return Object.entries(object).flatMap(([key, value]): [string, unknown][] =>
    isJsonObject(value) ? flattened(value, `${prefix}${key}.`) : [[prefix + key, value]],
  );
}

function otlpEntries(list: unknown[]): [string, unknown][] {
  return list
    .filter(isJsonObject)
    .map(({ key, value }) => [typeof key === 'string' ? key : '', otlpValue(value)]);
}

function otlpValue(value: unknown): unknown {
  if (!isJsonObject(value)) return value;
  const valuesOf = (holder: JsonObject): unknown[] => (Array.isArray(holder.values) ? holder.values : []);
  if (isJsonObject(value.arrayValue)) return valuesOf(value.arrayValue).map(otlpValue);
  if (isJsonObject(value.kvlistValue)) return Object.fromEntries(otlpEntries(valuesOf(value.kvlistValue)));
  return Object.values(value)[0];
}
