// Small readers for JSON whose shape is not known in advance.
import { InvalidEvent, isJsonObject, parseJson, type JsonObject } from '../../contract/json.js';

/** Parses a string that contains a JSON object or array, as logs and spreadsheets often do. */
export function parseIfJson(value: unknown): unknown {
  if (typeof value !== 'string' || !/^\s*[[{]/.test(value)) return value;
  const parsed = parseJson(value);
  return parsed.kind === 'value' ? parsed.value : value;
}

/** Some exports write each value as JSON text, so that a plain string is in quotes. */
export function unquoted(value: unknown): unknown {
  const parsed = typeof value === 'string' && /^".*"$/s.test(value) ? parseJson(value) : undefined;
  return parsed?.kind === 'value' ? parsed.value : value;
}

/** The first of these members that has a value. A name in camel case also finds its spelling in snake case. */
export function member(holder: unknown, ...names: string[]): unknown {
  if (!isJsonObject(holder)) return undefined;
  for (const name of names) {
    const value = holder[name] ?? holder[snakeCase(name)];
    if (value != null) return value;
  }
  return undefined;
}

/** The names come from our own code, so there are few. */
const SNAKE_CASE = new Map<string, string>();

function snakeCase(name: string): string {
  const snake = SNAKE_CASE.get(name) ?? name.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`);
  SNAKE_CASE.set(name, snake);
  return snake;
}

export function objectsIn(list: unknown): JsonObject[] {
  return Array.isArray(list) ? list.filter(isJsonObject) : [];
}

export function textIn(value: unknown): string {
  return typeof value === 'string' ? value : '';
}

/** A speaker's name as people type it, such as ` Human:`, in its plain form. */
export function tidyName(name: string): string {
  return name.normalize('NFKC').trim().replace(/[.:]$/, '').toLowerCase();
}

/** Text as it is, and any other value as JSON. */
export function asText(value: unknown): string {
  return typeof value === 'string' ? value : JSON.stringify(value ?? null);
}

/** Names for a message. They may be a row of data that was taken for a header, so only plain ones are shown. */
export function listNames(names: readonly string[]): string {
  const plain = names.filter((name) => /^[\p{L}_@][\p{L}\d_ .-]{0,29}$/u.test(name)).slice(0, 12);
  return (
    plain.join(', ') +
    (plain.length < names.length
      ? `${plain.length > 0 ? ' and ' : ''}${names.length - plain.length} more`
      : '')
  );
}

export function coerceId(field: string, value: unknown): unknown {
  if (Number.isSafeInteger(value)) return String(value);
  if (typeof value !== 'string') return value;
  if (/^\d[.,]\d+E\+\d+$/i.test(value))
    throw new InvalidEvent(`${field}: ${value} has lost digits, as a spreadsheet shows long numbers`);
  return value.toWellFormed();
}

export function kindOf(value: unknown): string {
  if (value === null) return 'null';
  return Array.isArray(value) ? 'array' : typeof value;
}
