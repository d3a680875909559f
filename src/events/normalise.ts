import { createHash } from 'node:crypto';
import type { z } from 'zod';
import { DEFAULT_APP, interactionSchema, type Interaction } from './interaction.js';
import { isJsonObject, mapStrings, nestsDeeperThan, parseJson, type JsonObject } from './json.js';
import { isPlausibleTime, readTime } from './time.js';

const MAX_CONTEXT_DEPTH = 64;
const ID_FIELDS = ['event_id', 'user_id', 'session_id', 'task_id', 'app', 'model'] as const;
const OPTIONAL_FIELDS = [...ID_FIELDS, 'occurred_at', 'history', 'context', 'reflect'] as const;

/** Where and when an event was found, for the defaults that it does not state. */
export interface Arrival {
  /** The same for a redelivery or a re-import, and different for another event. */
  place: string;
  time: number;
  defaultUserId: string;
}

export type Normalised =
  { kind: 'interaction'; interaction: Interaction } | { kind: 'invalid'; detail: string };

/** The one place where what producers send, over Kafka or in a file, becomes an interaction. */
export function normalise(raw: unknown, arrival: Arrival, now: number = Date.now()): Normalised {
  if (!isJsonObject(raw)) return invalid(`expected a JSON object, received ${kindOf(raw)}`);
  const parsed = interactionSchema.safeParse(loosen(raw), { reportInput: true });
  if (!parsed.success) return invalid(describeIssues(parsed.error));
  const event = parsed.data;

  if (nestsDeeperThan(MAX_CONTEXT_DEPTH, event.context)) {
    return invalid(`context: nested more than ${MAX_CONTEXT_DEPTH} levels deep`);
  }
  const stated = event.occurred_at == null ? undefined : readTime(event.occurred_at, now);
  if (typeof stated === 'object') return invalid(`occurred_at: ${stated.problem}`);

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
  const arrived = isPlausibleTime(arrival.time, now) ? arrival.time : now;
  return {
    kind: 'interaction',
    interaction: {
      ...content,
      // Stored ids rest on this hash: what goes into it, and in which order, must not change.
      event_id: event.event_id ?? shortHash([content, event.user_id ?? null, stated ?? arrival.place]),
      occurred_at: new Date(stated ?? arrived).toISOString(),
      occurred_at_defaulted: stated === undefined,
      user_id: event.user_id ?? arrival.defaultUserId,
      reflect: event.reflect ?? true,
    },
  };
}

export function shortHash(parts: unknown[]): string {
  return createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, 32);
}

/** Takes the spellings that can mean only one thing. */
function loosen(raw: JsonObject): JsonObject {
  const event: JsonObject = { input_text: raw.input_text, output_text: raw.output_text };
  for (const field of OPTIONAL_FIELDS) if (raw[field] !== '') event[field] = raw[field];
  for (const field of ID_FIELDS) {
    const value = event[field];
    if (typeof value === 'string') event[field] = wellFormed(value);
    else if (Number.isSafeInteger(value)) event[field] = String(value);
  }
  // Avro has no type for "any JSON object", so there the context travels as text.
  if (typeof event.context === 'string') {
    const context = parseJson(event.context);
    if (context.kind === 'value') event.context = context.value;
  }
  return event;
}

/** Names the fields at fault, and never quotes their values. */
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

function kindOf(value: unknown): string {
  if (value === null) return 'null';
  return Array.isArray(value) ? 'array' : typeof value;
}

/** One lone surrogate would fail a whole ClickHouse insert. */
function wellFormed(text: string): string {
  return text.toWellFormed();
}

function invalid(detail: string): Normalised {
  return { kind: 'invalid', detail };
}
