import type { JsonObject } from '../../../contract/json.js';
import type { Reading } from '../messages/read.js';
import type { Step } from '../spans/trace.js';

/** A reader for one format of log. table.ts lists them. */
export interface Shape {
  /** The first release read this format, so it takes part in a literal reading. A new format does not. */
  inFirstRelease?: true;
  matches: (event: JsonObject) => boolean;
  /** Returns our fields. It throws InvalidEvent for an event that is ambiguous or has no reply. */
  read: (event: JsonObject, reading: Reading) => JsonObject;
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
