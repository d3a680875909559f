export type Decoded = { kind: 'value'; value: unknown } | { kind: 'unreadable'; detail: string };

export type JsonObject = Record<string, unknown>;

const utf8 = new TextDecoder('utf-8', { fatal: true });

export function decodeJson(bytes: Uint8Array): Decoded {
  let text: string;
  try {
    text = utf8.decode(bytes);
  } catch {
    return { kind: 'unreadable', detail: 'not valid UTF-8' };
  }
  return parseJson(text);
}

export function parseJson(text: string): Decoded {
  try {
    return { kind: 'value', value: JSON.parse(text) };
  } catch (error) {
    // V8's message can quote the text, which must stay out of logs.
    const position = /position \d+/.exec((error as Error).message);
    const cause = text.trim() === '' ? ': it is empty' : position ? ` at ${position[0]}` : '';
    return { kind: 'unreadable', detail: `not valid JSON${cause}` };
  }
}

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function nestsDeeperThan(levels: number, value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return levels === 0 || Object.values(value).some((child) => nestsDeeperThan(levels - 1, child));
}

/** A copy in which every string, keys included, has gone through `change`. */
export function mapStrings(object: JsonObject, change: (text: string, key?: string) => string): JsonObject {
  const map = (value: unknown, key: string): unknown => {
    if (typeof value === 'string') return change(value, key);
    if (Array.isArray(value)) return value.map((item) => map(item, key));
    return isJsonObject(value) ? mapStrings(value, change) : value;
  };
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [change(key), map(value, key)]));
}
