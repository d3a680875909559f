import type { z } from 'zod';
import { shortHash } from '../../contract/ids.js';
import { ANONYMOUS, DEFAULT_APP, interactionSchema, type Interaction } from '../../contract/interaction.js';
import { InvalidEvent, LIMITS, mapStrings, nestsDeeperThan, type JsonObject } from '../../contract/json.js';
import { isPlausibleTime, readTime } from '../../contract/time.js';
import type { OutputRecord } from '../../platform/kafka/driver/records.js';
import { readDimensions, type LeftOut } from './dimensions.js';
import { readEvidence, withoutRepeatedCalls } from './evidence.js';
import { parseFieldMap, type FieldMap } from './field-map.js';
import { fieldsOf, statedUser } from './fields.js';
import { asSeen } from './messages/as-seen.js';
import type { Message, Reading } from './messages/read.js';
import { isOwnTraffic } from './own-traffic.js';
import { isDateAlone, timeOfDate, timeUnderOtherName } from './time-column.js';
import { kindOf, member } from './values.js';

/** The settings that affect how events are read. */
export interface InputOptions {
  defaultUserId: string;
  fieldMap?: FieldMap;
  /** The zone of a date that has no time of day. Default: UTC. */
  timeZone?: string;
  /** The key with which our own calls to the judge are signed. */
  signingKey?: Buffer;
  /** A file's row may have only a request, as a case that someone has typed does. */
  needsNoReply?: boolean;
}

export function inputOptionsOf(settings: {
  DEFAULT_USER_ID: string;
  FIELD_MAP?: string;
  WEEK_TIMEZONE: string;
}): InputOptions {
  return {
    defaultUserId: settings.DEFAULT_USER_ID,
    fieldMap: settings.FIELD_MAP === undefined ? undefined : parseFieldMap(settings.FIELD_MAP),
    timeZone: settings.WEEK_TIMEZONE,
  };
}

/** Where and when an event arrived. This supplies the defaults for a missing id or time. */
export interface Arrival extends InputOptions {
  /** The event's position in its topic or file. It stays the same on a redelivery or a re-import. */
  place: string;
  time: number;
  /** The id of an event that has none, in place of its hash. */
  id?: string;
  /** What a step takes from the rest of its trace. */
  gained?: JsonObject;
}

export type Normalised =
  /** `turns` is set if the event is a whole conversation, whose earlier replies users saw too. */
  | { kind: 'interaction'; interaction: Interaction; leftOut: LeftOut[]; turns?: Message[] }
  /** `userId` is the user that an invalid event names, if it plainly does. */
  | { kind: InvalidEvent['reason']; detail: string; userId?: string | undefined };

/** Validates a raw event and fills in its defaults. Events from Kafka and from files all pass through here. */
export function normalise(raw: unknown, arrival: Arrival, now: number = Date.now()): Normalised {
  try {
    return accepted(raw, arrival, now);
  } catch (error) {
    if (error instanceof InvalidEvent)
      return { kind: error.reason, detail: error.message, userId: statedUser(raw, arrival.fieldMap) };
    throw error;
  }
}

/** An optional field of the wrong shape must not make an event invalid, so those are not checked here. */
const requiredShape = interactionSchema.omit({
  version: true,
  tags: true,
  documents: true,
  tool_calls: true,
  lessons: true,
  sequence: true,
});

function accepted(raw: unknown, arrival: Arrival, now: number): Normalised {
  if (nestsDeeperThan(LIMITS.depth, raw))
    throw new InvalidEvent(`nested more than ${LIMITS.depth} levels deep`, 'too_large');
  const read = readEvent(raw, arrival, now, { literal: false });
  const { fields, own, event, content } = read;
  const {
    time,
    given,
    leftOut: badTime = [],
  } = read.stated === undefined
    ? timeUnderOtherName(raw, now)
    : { time: read.stated, given: event.occurred_at };
  const date =
    time !== undefined && isDateAlone(given) ? new Date(time).toISOString().slice(0, 10) : undefined;
  const arrived = isPlausibleTime(arrival.time, now) ? arrival.time : now;
  const dimensions = readDimensions(own, fields, arrival.fieldMap);
  const evidence = readEvidence(own, fields, arrival.fieldMap);
  const sequence = interactionSchema.shape.sequence.safeParse(member(own, 'sequence')).data ?? undefined;
  const { input_text, output_text, history } = asSeen(content);
  // Spreading these from their sources would take as long as all the checks above.
  const interaction: Interaction = {
    input_text,
    output_text,
    app: content.app,
    model: content.model,
    session_id: content.session_id,
    task_id: content.task_id,
    history,
    context: content.context,
    event_id: event.event_id ?? arrival.id ?? defaultId(raw, arrival, now, read),
    occurred_at: new Date(date ? timeOfDate(date, arrival.timeZone) : (time ?? arrived)).toISOString(),
    occurred_at_defaulted: time === undefined,
    user_id: event.user_id ?? arrival.defaultUserId,
    reflect: (event.reflect ?? true) && !isOwnTraffic(event.input_text, content.history, arrival.signingKey),
    version: dimensions.version,
    tags: dimensions.tags,
    documents: evidence.documents,
    tool_calls: evidence.tool_calls,
    lessons: evidence.lessons,
  };
  if (date) interaction.date = date;
  if (sequence !== undefined) interaction.sequence = sequence;
  const leftOut = [...badTime, ...dimensions.leftOut, ...evidence.leftOut];
  return {
    kind: 'interaction',
    interaction,
    leftOut,
    ...(Array.isArray(fields.turns) && { turns: fields.turns as Message[] }),
  };
}

interface ReadEvent {
  isPlain?: () => boolean;
  fields: JsonObject;
  own: unknown;
  event: z.infer<typeof requiredShape>;
  content: Pick<
    Interaction,
    'input_text' | 'output_text' | 'app' | 'model' | 'session_id' | 'task_id' | 'history' | 'context'
  >;
  stated: number | undefined;
}

function readEvent(raw: unknown, arrival: Arrival, now: number, reading: Reading): ReadEvent {
  const { fields, own, isPlain } = fieldsOf(raw, arrival, reading);
  const parsed = requiredShape.safeParse(fields, { reportInput: true });
  if (!parsed.success) throw new InvalidEvent(describeIssues(parsed.error));
  const event = parsed.data;
  const stated = event.occurred_at == null ? undefined : readTime(event.occurred_at, now);
  if (typeof stated === 'object') throw new InvalidEvent(`occurred_at: ${stated.problem}`);
  // A result nests the context one level deeper, and must still be within the depth limit.
  if (nestsDeeperThan(LIMITS.depth - 1, event.context))
    throw new InvalidEvent('context: nested too deeply', 'too_large');

  const content = {
    input_text: wellFormed(event.input_text),
    output_text: wellFormed(event.output_text),
    app: event.app ?? DEFAULT_APP,
    model: event.model ?? null,
    session_id: event.session_id ?? null,
    task_id: event.task_id ?? null,
    history: (event.history ?? []).map((turn) => ({
      role: wellFormed(turn.role),
      content: wellFormed(turn.content),
    })),
    context: event.context ? mapStrings(event.context, wellFormed) : null,
  };
  return { fields, own, isPlain, event, content, stated };
}

/** Stored ids depend on this hash, so its inputs and their order must never change. */
function defaultId(raw: unknown, arrival: Arrival, now: number, read: ReadEvent): string {
  const idOf = ({ content, event, stated }: ReadEvent): string =>
    shortHash([content, event.user_id ?? null, stated ?? arrival.place]);
  try {
    return idOf(read.isPlain?.() ? read : readEvent(raw, arrival, now, { literal: true }));
  } catch (error) {
    // The first release could not read this event. The second could, but respelled no time.
    if (error instanceof InvalidEvent)
      return idOf({ ...read, stated: read.stated ?? timeUnderOtherName(raw, now, { asWritten: true }).time });
    throw error;
  }
}

/** The interaction as JSON for the input topic. A defaulted time is left out, so that a copy sent another day counts once. */
export function onTheWire(
  { occurred_at_defaulted, occurred_at, date, ...rest }: Interaction,
  user_id: string | undefined,
): Buffer {
  const event = { ...rest, user_id, occurred_at: occurred_at_defaulted ? undefined : (date ?? occurred_at) };
  return Buffer.from(JSON.stringify(withoutRepeatedCalls(event)));
}

/** A record of the input topic. An anonymous user is left out, so that the service applies its own DEFAULT_USER_ID. */
export function inputRecordOf(topic: string, interaction: Interaction): OutputRecord {
  const { event_id, user_id } = interaction;
  return {
    topic,
    key: Buffer.from(event_id),
    value: onTheWire(interaction, user_id === ANONYMOUS ? undefined : user_id),
    headers: [],
  };
}

/** Names the invalid fields, but never quotes their values. */
export function describeIssues(error: z.ZodError): string {
  const describe = (issue: z.core.$ZodIssue): string => {
    if (issue.code === 'invalid_union') return `has the wrong type (${kindOf(issue.input)})`;
    if (issue.code !== 'invalid_type') return issue.message;
    if (issue.input === undefined) return 'is required';
    return `expected ${issue.expected.replace('record', 'object')}, received ${kindOf(issue.input)}`;
  };
  return error.issues
    .slice(0, 5)
    .map((issue) => `${issue.path.join('.')}: ${describe(issue)}`)
    .join('; ');
}

/** Replaces lone surrogates, because a single one would fail a whole ClickHouse insert. */
function wellFormed(text: string): string {
  return text.toWellFormed();
}
