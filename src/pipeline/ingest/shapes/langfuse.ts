import { InvalidEvent, type JsonObject } from '../../../contract/json.js';
import { conversationBetween } from '../apis/input-output.js';
import { readDocuments } from '../evidence.js';
import type { Role } from '../spans/trace.js';
import { asText, member, parseIfJson, textIn, unquoted } from '../values.js';
import { dimensionsInMetadata, type Shape } from './shape.js';

export const OBSERVATION_ROLES = new Map<unknown, Role>([
  ['GENERATION', 'model'],
  ['AGENT', 'agent'],
  ['CHAIN', 'chain'],
  ['SPAN', 'wrapper'],
  ['RETRIEVER', 'retriever'],
  ['TOOL', 'tool'],
  ['GUARDRAIL', 'check'],
  ['EVALUATOR', 'check'],
  ['EVENT', 'other'],
  ['EMBEDDING', 'other'],
]);

const isObservation = (event: JsonObject): boolean =>
  OBSERVATION_ROLES.has(event.type) && member(event, 'traceId') !== undefined;
const isTrace = (event: JsonObject): boolean =>
  'timestamp' in event &&
  'input' in event &&
  member(event, 'projectId', 'htmlPath', 'bookmarked') !== undefined;

/** Langfuse's traces and observations, from its API or its exports. */
export const langfuse: Shape = {
  matches: (event) => isObservation(event) || isTrace(event),
  read,
  // This lists the calls that the response asks for, and not those that led to it.
  ownFields: ['tool_calls'],
  stepOf: (event) => ({
    role: roleOf(event),
    traceId: textIn(member(event, 'traceId', 'id')),
    id: textIn(event.id),
    parentId: isObservation(event)
      ? textIn(member(event, 'parentObservationId')) || textIn(member(event, 'traceId'))
      : '',
    start: member(event, 'startTime', 'timestamp'),
    failed: event.level === 'ERROR',
    output: valueOf(event.output),
    shared: { user_id: member(event, 'userId'), session_id: member(event, 'sessionId') },
    documents: () => {
      const output = parseIfJson(event.output);
      return readDocuments(member(output, 'documents', 'docs', 'results', 'chunks', 'context') ?? output)
        .documents;
    },
    call: () => ({ name: textIn(event.name), arguments: asText(event.input ?? '') }),
    read: () => read(event),
  }),
};

function roleOf(event: JsonObject): Role {
  // Before Langfuse had a type for retrievers, only the name told them from other spans.
  if (event.type === 'SPAN' && /retriev/i.test(textIn(event.name)) && !/chain|qa/i.test(textIn(event.name)))
    return 'retriever';
  // An export without rows for traces has the exchange on the root span.
  if (event.type === 'SPAN' && !member(event, 'parentObservationId')) return 'chain';
  return OBSERVATION_ROLES.get(event.type) ?? 'agent';
}

function read(event: JsonObject): JsonObject {
  const role = roleOf(event);
  if (role !== 'model' && role !== 'agent' && role !== 'chain')
    throw new InvalidEvent(`type: a ${textIn(event.type)} observation is not a model's reply`);
  if (event.level === 'ERROR') throw new InvalidEvent('level: the call failed, so there is no reply');
  const { version, tags } = dimensionsInMetadata(event.metadata);
  const environment = event.environment !== 'default' ? event.environment : undefined;
  return {
    ...conversationBetween(valueOf(event.input), valueOf(event.output), {
      names: ['input', 'output'],
      wrapsReply: role !== 'model',
    }),
    event_id: event.id,
    occurred_at: member(event, 'startTime', 'timestamp'),
    model: member(event, 'providedModelName'),
    version: member(event, 'promptVersion') || version || event.release,
    tags: { environment, ...tags },
  };
}

/** In an export, a missing value is empty. */
function valueOf(exported: unknown): unknown {
  return exported === '' || exported === 'null' ? undefined : unquoted(exported);
}
