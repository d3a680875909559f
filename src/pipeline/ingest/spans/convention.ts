import type { Document } from '../../../contract/evidence.js';
import { InvalidEvent, type JsonObject } from '../../../contract/json.js';
import { conversationOf, withOneReply, type Conversation } from '../messages/conversation.js';
import type { Message, Reading } from '../messages/read.js';
import type { Attributes } from './attributes.js';
import type { Role } from './trace.js';

/** One instrumentation's names for what a span did. Each function returns undefined for a span that is not its own. */
export interface Convention {
  inFirstRelease?: true;
  roleOf: (attributes: Attributes, span: JsonObject) => Role | undefined;
  conversationOf: (attributes: Attributes, span: JsonObject, reading: Reading) => Conversation | undefined;
  documentsOf?: (attributes: Attributes) => Document[] | undefined;
}

/** `paths` name the attributes that hold the two lists. Undefined if nothing was written. */
export function conversationOfCall(
  asked: () => Message[],
  written: readonly Message[],
  [askedPath, writtenPath]: [string, string],
  reading: Reading,
): Conversation | undefined {
  if (written.length === 0) return undefined;
  // Text before a tool call is a step on the way, and an empty message stands for thinking.
  const afterTools = written.slice(written.findLastIndex(({ calls }) => calls.length > 0) + 1);
  if (afterTools.filter(({ role, content }) => role === 'assistant' && content !== '').length > 1)
    throw new InvalidEvent(`${writtenPath}: holds several replies, and only one can be judged`);
  return conversationOf([...asked(), ...withOneReply(written, writtenPath, reading)], askedPath);
}
