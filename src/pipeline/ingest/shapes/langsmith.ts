import { InvalidEvent, isJsonObject, type JsonObject } from '../../../contract/json.js';
import { conversationBetween } from '../apis/input-output.js';
import { readDocuments } from '../evidence.js';
import type { Role } from '../spans/trace.js';
import { asText, member, parseIfJson, textIn } from '../values.js';
import { dimensionsInMetadata, type Shape } from './shape.js';

const ROLES = new Map<unknown, Role>([
  ['llm', 'model'],
  ['chain', 'chain'],
  ['retriever', 'retriever'],
  ['tool', 'tool'],
]);

/** LangChain marks each run's place in its chain with a tag. */
const STEP_TAG = /^(seq|map|graph|branch|condition|retry|langsmith):/;

/** The runs that LangChain's tracers and LangSmith record. */
export const langSmith: Shape = {
  matches: (run) => typeof run.run_type === 'string' && 'inputs' in run,
  read,
  // `session_id` names the project, which would make one session of all its traffic.
  ownFields: ['session_id', 'tags'],
  stepOf(run) {
    const outputs = parseIfJson(run.outputs);
    const role = ROLES.get(run.run_type) ?? 'other';
    return {
      // With no calls beside it, as in an export of root runs, the outermost chain's output is the reply.
      role: role === 'chain' && !run.parent_run_id ? 'agent' : role,
      traceId: textIn(run.trace_id),
      id: textIn(run.id),
      parentId: textIn(run.parent_run_id),
      start: run.start_time,
      failed: Boolean(run.error),
      output: run.error ? run.error : (member(outputs, 'output') ?? outputs),
      shared: whoOf(run),
      documents: () => readDocuments(member(outputs, 'documents', 'output')).documents,
      call: () => ({ name: textIn(run.name), arguments: asText(run.inputs) }),
      read: () => read(run),
    };
  },
};

const metadataOf = (run: JsonObject): unknown => member(parseIfJson(run.extra), 'metadata');

function whoOf(run: JsonObject): { user_id: unknown; session_id: unknown } {
  const metadata = metadataOf(run);
  return {
    user_id: member(metadata, 'userId'),
    session_id: member(metadata, 'threadId', 'sessionId', 'conversationId'),
  };
}

function read(run: JsonObject): JsonObject {
  if (run.run_type !== 'llm' && run.run_type !== 'chain')
    throw new InvalidEvent("run_type: only the run of an llm or a chain holds a model's reply");
  if (run.error) throw new InvalidEvent('error: the call failed, so there is no reply');
  const { version, tags } = dimensionsInMetadata(metadataOf(run));
  const given = parseIfJson(run.tags);
  const words = [given]
    .flat()
    .flatMap((word) => (typeof word === 'string' && !STEP_TAG.test(word) ? [[word, true]] : []));
  return {
    ...conversationBetween(run.inputs, run.outputs, { names: ['inputs', 'outputs'], wrapsReply: true }),
    ...whoOf(run),
    version,
    tags: { ...tags, ...(isJsonObject(given) ? given : (Object.fromEntries(words) as JsonObject)) },
    event_id: run.id,
    occurred_at: run.start_time,
    model: member(metadataOf(run), 'lsModelName'),
  };
}
