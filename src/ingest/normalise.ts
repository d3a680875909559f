import type { z } from 'zod';
import type { FieldMap } from '../contract/field-map.js';
import { shortHash } from '../contract/ids.js';
import { DEFAULT_APP, interactionSchema, type Interaction } from '../contract/interaction.js';
import { mapStrings, nestsDeeperThan } from '../contract/json.js';
import { InvalidEvent, LIMITS } from '../contract/limits.js';
import { isPlausibleTime, readTime } from '../contract/time.js';
import { fieldsOf, kindOf } from './shapes/fields.js';
import { isOwnTraffic } from './shapes/own-traffic.js';

/** What the settings say about reading events. */
export interface InputOptions {
  defaultUserId: string;
  fieldMap?: FieldMap;
}

export function inputOptionsOf(settings: { DEFAULT_USER_ID: string; FIELD_MAP?: FieldMap }): InputOptions {
  return { defaultUserId: settings.DEFAULT_USER_ID, fieldMap: settings.FIELD_MAP };
}

/** Where and when an event was found, for the defaults that it does not state. */
export interface Arrival extends InputOptions {
  /** The same for a redelivery or a re-import, and different for another event. */
  place: string;
  time: number;
}

export type Normalised =
  { kind: 'interaction'; interaction: Interaction } | { kind: InvalidEvent['reason']; detail: string };

/** The one place where what producers send, over Kafka or in a file, becomes an interaction. */
export function normalise(raw: unknown, arrival: Arrival, now: number = Date.now()): Normalised {
  try {
    return { kind: 'interaction', interaction: interactionOf(raw, arrival, now) };
  } catch (error) {
    if (error instanceof InvalidEvent) return { kind: error.reason, detail: error.message };
    throw error;
  }
}

function interactionOf(raw: unknown, arrival: Arrival, now: number): Interaction {
  if (nestsDeeperThan(LIMITS.depth, raw))
    throw new InvalidEvent(`nested more than ${LIMITS.depth} levels deep`, 'too_large');
  const parsed = interactionSchema.safeParse(fieldsOf(raw, arrival.fieldMap), { reportInput: true });
  if (!parsed.success) throw new InvalidEvent(describeIssues(parsed.error));
  const event = parsed.data;
  const stated = event.occurred_at == null ? undefined : readTime(event.occurred_at, now);
  if (typeof stated === 'object') throw new InvalidEvent(`occurred_at: ${stated.problem}`);
  // A result holds the context a level further down, and has to be readable too.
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
  const arrived = isPlausibleTime(arrival.time, now) ? arrival.time : now;
  return {
    ...content,
    // Stored ids rest on this hash: what goes into it, and in which order, must not change.
    event_id: event.event_id ?? shortHash([content, event.user_id ?? null, stated ?? arrival.place]),
    occurred_at: new Date(stated ?? arrived).toISOString(),
    occurred_at_defaulted: stated === undefined,
    user_id: event.user_id ?? arrival.defaultUserId,
    reflect: (event.reflect ?? true) && !isOwnTraffic(event.input_text),
  };
}

/** Names the fields at fault, and never quotes their values. */
function describeIssues(error: z.ZodError): string {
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

/** One lone surrogate would fail a whole ClickHouse insert. */
function wellFormed(text: string): string {
  return text.toWellFormed();
}
