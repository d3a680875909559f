import { InvalidEvent, type JsonObject } from '../../../contract/json.js';

/** How one provider's API answers. */
export interface Api {
  /** Tells its response from other JSON, such as a structured reply that the model wrote. */
  isResponse: (response: JsonObject) => boolean;
  /** Throws InvalidEvent if the call failed. */
  read: (response: JsonObject) => Answer;
  /** Puts the events of a streamed call together into a response. Undefined for another provider's events. */
  assemble: (events: JsonObject[]) => JsonObject | undefined;
}

export interface Answer {
  /** What the model wrote, as messages. */
  messages: unknown;
  /** The API treats a last message from the assistant as a prefill, which the reply continues. */
  continuesPrefill?: boolean;
  /** Why the model stopped writing. */
  stopReason?: unknown;
  id?: unknown;
  model?: unknown;
  time?: unknown;
}

export function onlyOne(list: unknown[], path: string): unknown {
  if (list.length === 1) return list[0];
  throw new InvalidEvent(`${path}: holds ${list.length} replies, and only one can be judged`);
}

export function unfinishedStream(): InvalidEvent {
  return new InvalidEvent('response: the stream ends before the reply is finished');
}

/** The reason comes from the log, so it is shown only if it is a plain code. */
export function noReply(reason: unknown): InvalidEvent {
  const code = typeof reason === 'string' && /^[\w-]{1,40}$/.test(reason) ? ` (${reason})` : '';
  return new InvalidEvent(`response: the call ended without a reply${code}`);
}

const NORMAL_STOP = /^(stop|end_turn|stop_sequence|eos(_token)?|finish|completed?|unknown|)$/i;

/** An empty reply is judged only if the model chose to end there. A filter, an error or a limit is a failed call. */
export function refuseIfCutOff(reply: string, stopReason: unknown): void {
  if (reply.trim() === '' && typeof stopReason === 'string' && !NORMAL_STOP.test(stopReason))
    throw noReply(stopReason);
}

/** Appends a piece of streamed text to a member of `whole`. */
export function append(whole: JsonObject, name: string, piece: unknown): void {
  if (typeof piece === 'string') whole[name] = (typeof whole[name] === 'string' ? whole[name] : '') + piece;
}

/** The item with this index, which a stream builds up piece by piece. */
export function itemAt(items: Map<unknown, JsonObject>, index: unknown): JsonObject {
  const item = items.get(index) ?? {};
  items.set(index, item);
  return item;
}
