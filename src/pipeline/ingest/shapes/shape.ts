import { TAG_LIMITS } from '../../../contract/interaction.js';
import { isJsonObject, type JsonObject } from '../../../contract/json.js';
import { normaliseName } from '../field-map.js';
import type { Reading } from '../messages/read.js';
import type { Step } from '../spans/trace.js';
import { parseIfJson } from '../values.js';

/** A reader for one format of log. fields.ts lists them. */
export interface Shape {
  /** The first release read this format, so it takes part in a literal reading. A new format does not. */
  inFirstRelease?: true;
  matches: (event: JsonObject) => boolean;
  /**
   * Returns our fields. It throws InvalidEvent for an event that is ambiguous or has no reply. A format that holds a
   * conversation as it took place also returns its messages, as `turns`.
   */
  read: (event: JsonObject, reading: Reading) => JsonObject;
  /** The format's own fields that have one of our names, and mean something else. */
  ownFields?: readonly string[];
  /** For a format whose rows are the steps of a trace. In a file, a trace's steps are read together. */
  stepOf?: (event: JsonObject) => Step;
}

/**
 * Returns a response id only if it is long enough to be unique. Some servers pick ids from only a thousand
 * numbers, which would make different events look like duplicates.
 */
export function ifUnique(responseId: unknown): string | undefined {
  return typeof responseId === 'string' && responseId.replace(/^[a-z]+[-_]/i, '').length >= 12
    ? responseId
    : undefined;
}

const VERSION_KEYS = ['promptversion', 'version'];

/** These keys name one person or one call, or are a framework's own notes. None describes a group of requests. */
const NOT_A_TAG =
  /^(end.?user|user|session|conversation|thread|request|trace|span|run|message).?id$|^(user|email|lessons)$|^(ls_|lc_|langgraph_|checkpoint_)/i;
/** LangChain copies a call's parameters into its metadata. */
const PARAMETER =
  /^(_type|model(_name|_id)?|stream(ing)?|temperature|top_[pk]|n|seed|max_\w*tokens|\w+_penalty|reasoning_effort)$/;

/**
 * Reads the `metadata` of a logged call or a span. Applications keep all kinds of data there, so an entry that
 * does not look like a tag is no mistake, and is passed over without a notice.
 */
export function dimensionsInMetadata(value: unknown): { version: unknown; tags: JsonObject } {
  const metadata = parseIfJson(value);
  const entries = Object.entries(isJsonObject(metadata) ? metadata : {}).filter(fitsInTag);
  const [version] = VERSION_KEYS.flatMap((key) => entries.filter(([name]) => normaliseName(name) === key));
  const isLangChain = entries.some(([name]) => name.startsWith('ls_'));
  const tags = entries.filter(
    (entry) => entry !== version && !NOT_A_TAG.test(entry[0]) && !(isLangChain && PARAMETER.test(entry[0])),
  );
  return { version: version?.[1], tags: Object.fromEntries(tags) };
}

function fitsInTag([, value]: [string, unknown]): boolean {
  if (typeof value === 'string') return value !== '' && value.length <= TAG_LIMITS.valueChars;
  return typeof value === 'number' || typeof value === 'boolean';
}
