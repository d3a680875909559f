// Reads an event's version and tags. Nothing here throws: what cannot be used is left out, and the event is still judged.
import { MAX_ID_CHARS, TAG_LIMITS } from '../../contract/interaction.js';
import { isJsonObject, type JsonObject } from '../../contract/json.js';
import { normaliseName, tagOfColumn, valueAt, type FieldMap, type OPTIONAL_FIELDS } from './field-map.js';
import { kindOf, parseIfJson } from './values.js';

/** An optional field, or a part of one, that could not be used. */
export interface LeftOut {
  field: (typeof OPTIONAL_FIELDS)[number] | 'occurred_at';
  reason: 'wrong_type' | 'too_long' | 'bad_name' | 'too_many';
  /** A sentence that names the tag, but never quotes its value. */
  detail: string;
}

interface Dimensions {
  version: string | null;
  tags: Record<string, string>;
  leftOut: LeftOut[];
}

/** One event reports at most this many problems, however many tags it has. */
const MAX_LEFT_OUT = 16;

/**
 * Collects the version and tags from FIELD_MAP, then the event's own fields, then what its shape says. The
 * first usable value wins. `ofShape` holds the `version` and `tags` that a log or span reader found.
 */
export function readDimensions(raw: unknown, ofShape: JsonObject, fieldMap: FieldMap = {}): Dimensions {
  const found = new Collector();
  for (const [field, path] of Object.entries(fieldMap))
    if (isDimension(field)) found.add(field, valueAt(raw, path, parseIfJson));
  if (isJsonObject(raw)) {
    const names = Object.keys(raw).filter(isDimension);
    // A column for one tag is more specific than the `tags` field, so it comes first.
    for (const name of names) if (tagOfColumn(name)) found.add(name, raw[name]);
    for (const name of names) if (!tagOfColumn(name)) found.add(name, raw[name]);
  }
  found.add('version', ofShape.version);
  found.add('tags', ofShape.tags);
  return { version: found.version, tags: Object.fromEntries(found.tags), leftOut: found.leftOut };
}

/** Whether a field or column holds the version, all the tags, or one tag. */
export function isDimension(name: string): boolean {
  return (
    /^[\s_-]*[tv]/i.test(name) &&
    (tagOfColumn(name) !== undefined || ['version', 'tags'].includes(normaliseName(name)))
  );
}

class Collector {
  version: string | null = null;
  readonly tags = new Map<string, string>();
  readonly leftOut: LeftOut[] = [];

  add(field: string, value: unknown): void {
    if (value == null || value === '') return;
    const tag = tagOfColumn(field);
    if (tag !== undefined) this.#addTag(tag, value);
    else if (normaliseName(field) === 'version') this.#addVersion(value);
    else this.#addTags(parseIfJson(value));
  }

  #addVersion(value: unknown): void {
    if (this.version !== null) return;
    const text = typeof value === 'boolean' ? undefined : textOf(value);
    if (text === undefined)
      this.#leaveOut(
        'version',
        'wrong_type',
        'The version',
        `expected text or a number, received ${kindOf(value)}`,
      );
    else if (text.length > MAX_ID_CHARS)
      this.#leaveOut('version', 'too_long', 'The version', `it has over ${MAX_ID_CHARS} characters`);
    else this.version = text || null;
  }

  #addTags(value: unknown): void {
    if (isJsonObject(value)) for (const [name, item] of Object.entries(value)) this.#addTag(name, item);
    else if (Array.isArray(value)) for (const word of value) this.#addWord(word);
    else
      this.#leaveOut(
        'tags',
        'wrong_type',
        'The field tags',
        `expected an object or a list of words, received ${kindOf(value)}`,
      );
  }

  #addWord(word: unknown): void {
    const name = textOf(word ?? '');
    if (name === undefined)
      this.#leaveOut('tags', 'wrong_type', 'An item of tags', `expected a word, received ${kindOf(word)}`);
    else if (name !== '') this.#addTag(name, true);
  }

  #addTag(givenName: string, value: unknown): void {
    const name = givenName.trim().toWellFormed();
    const text = textOf(value ?? '');
    if (text === '' || this.tags.has(name)) return;
    const subject = `The tag ${JSON.stringify(name)}`;
    if (name === '' || name.length > TAG_LIMITS.nameChars)
      this.#leaveOut(
        'tags',
        'bad_name',
        'A tag',
        `its name must have 1 to ${TAG_LIMITS.nameChars} characters`,
      );
    // In a subscriber written in JavaScript, this name would set an object's prototype.
    else if (name === '__proto__') this.#leaveOut('tags', 'bad_name', subject, 'this name is reserved');
    else if (text === undefined)
      this.#leaveOut(
        'tags',
        'wrong_type',
        subject,
        `expected text, a number or a boolean, received ${kindOf(value)}`,
      );
    else if (text.length > TAG_LIMITS.valueChars)
      this.#leaveOut('tags', 'too_long', subject, `its value has over ${TAG_LIMITS.valueChars} characters`);
    else if (this.tags.size === TAG_LIMITS.count)
      this.#leaveOut('tags', 'too_many', subject, `an event may have ${TAG_LIMITS.count} tags`);
    else this.tags.set(name, text);
  }

  #leaveOut(field: LeftOut['field'], reason: LeftOut['reason'], subject: string, why: string): void {
    if (this.leftOut.length < MAX_LEFT_OUT)
      this.leftOut.push({ field, reason, detail: `${subject} was left out: ${why}.` });
  }
}

function textOf(value: unknown): string | undefined {
  if (typeof value === 'string') return value.trim().toWellFormed();
  return typeof value === 'boolean' || Number.isFinite(value) ? String(value) : undefined;
}
