/** These limits bound the time and memory that one event can take. Real traffic stays well below them. */
export const LIMITS = { bytes: 8 * 1024 * 1024, depth: 100, containers: 200_000, turns: 10_000 };

/** Thrown for an event that is rejected. The message names the field or cause, but never quotes the text. */
export class InvalidEvent extends Error {
  constructor(
    message: string,
    readonly reason: 'invalid' | 'too_large' = 'invalid',
  ) {
    super(message);
  }
}

export type Unreadable = { kind: 'unreadable'; detail: string; tooLarge?: boolean };
export type Decoded = { kind: 'value'; value: unknown } | Unreadable;

export type JsonObject = Record<string, unknown>;

export const TOO_LARGE: Unreadable = {
  kind: 'unreadable',
  detail: `larger than ${LIMITS.bytes} bytes`,
  tooLarge: true,
};

const utf8 = new TextDecoder('utf-8', { fatal: true });

export function decodeJson(bytes: Uint8Array, maxContainers?: number): Decoded {
  let text: string;
  try {
    text = utf8.decode(bytes);
  } catch {
    return { kind: 'unreadable', detail: 'not valid UTF-8' };
  }
  return parseJson(text, maxContainers);
}

/** Parses JSON. An integer too large for a double becomes a string, so a 64-bit id keeps every digit. */
export function parseJson(text: string, maxContainers = LIMITS.containers): Decoded {
  const excess = exceededLimit(text, maxContainers);
  if (excess) return { kind: 'unreadable', detail: excess, tooLarge: true };
  try {
    const value: unknown = JSON.parse(text);
    return {
      kind: 'value',
      value: containsUnsafeNumber(value) ? JSON.parse(quoteLongIntegers(text)) : value,
    };
  } catch (error) {
    // V8's message can quote the text, which must stay out of logs.
    const position = /position \d+/.exec((error as Error).message);
    const cause = text.trim() === '' ? ': it is empty' : position ? ` at ${position[0]}` : '';
    return { kind: 'unreadable', detail: `not valid JSON${cause}` };
  }
}

/** Checks the nesting limits before parsing: a few MB of brackets would take hundreds of MB once parsed. */
function exceededLimit(text: string, maxContainers: number): string | undefined {
  if (occurrences(text, '{', LIMITS.depth) + occurrences(text, '[', LIMITS.depth) < LIMITS.depth)
    return undefined;
  let [depth, containers] = [0, 0];
  for (const { 0: bracket } of outsideStrings(text, /["[\]{}]/g)) {
    if (']}'.includes(bracket)) depth -= 1;
    else if (++depth > LIMITS.depth) return `nested more than ${LIMITS.depth} levels deep`;
    else if (++containers > maxContainers) return `holds more than ${maxContainers} objects and arrays`;
  }
  return undefined;
}

function occurrences(text: string, char: string, enough: number): number {
  let count = 0;
  for (let at = -1; count < enough && (at = text.indexOf(char, at + 1)) >= 0;) count += 1;
  return count;
}

function containsUnsafeNumber(value: unknown): boolean {
  if (typeof value === 'number') return Math.abs(value) > Number.MAX_SAFE_INTEGER;
  if (typeof value !== 'object' || value === null) return false;
  if (Array.isArray(value)) return value.some(containsUnsafeNumber);
  for (const key in value) if (containsUnsafeNumber((value as JsonObject)[key])) return true;
  return false;
}

function quoteLongIntegers(text: string): string {
  let [quoted, copied] = ['', 0];
  for (const { 0: number, index } of outsideStrings(text, /"|-?\d[\d.eE+-]*/g)) {
    if (!/^-?\d+$/.test(number) || Number.isSafeInteger(Number(number))) continue;
    quoted += `${text.slice(copied, index)}"${number}"`;
    copied = index + number.length;
  }
  return quoted + text.slice(copied);
}

/** Yields the matches of `pattern` that lie outside JSON strings. The pattern must also match `"`. */
function* outsideStrings(text: string, pattern: RegExp): Generator<RegExpExecArray> {
  const stringEnd = /\\[^]|"/g;
  for (let match; (match = pattern.exec(text));) {
    if (match[0] !== '"') {
      yield match;
      continue;
    }
    stringEnd.lastIndex = pattern.lastIndex;
    while ((match = stringEnd.exec(text)) && match[0] !== '"');
    if (!match) return;
    pattern.lastIndex = stringEnd.lastIndex;
  }
}

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function nestsDeeperThan(levels: number, value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return levels === 0 || Object.values(value).some((child) => nestsDeeperThan(levels - 1, child));
}

/** Returns a deep copy with `change` applied to every string and key, and `changeNumber` to every number. */
export function mapStrings(
  object: JsonObject,
  change: (text: string, key?: string) => string,
  changeNumber: (value: number, key: string) => unknown = (value) => value,
): JsonObject {
  const map = (value: unknown, key: string): unknown => {
    if (typeof value === 'string') return change(value, key);
    if (typeof value === 'number') return changeNumber(value, key);
    if (Array.isArray(value)) return value.map((item) => map(item, key));
    return isJsonObject(value) ? mapStrings(value, change, changeNumber) : value;
  };
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [change(key), map(value, key)]));
}
