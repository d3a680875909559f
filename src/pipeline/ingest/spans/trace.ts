// Finds the replies that the user saw among the steps of one trace, and gives each its evidence.
import { endsInToolCall, type Document, type ToolCall } from '../../../contract/evidence.js';
import { InvalidEvent, type JsonObject } from '../../../contract/json.js';
import { readTime } from '../../../contract/time.js';
import { byGroup } from '../../../platform/runtime/groups.js';
import type { Conversation } from '../messages/conversation.js';
import { isOwnTraffic } from '../own-traffic.js';
import { asText, parseIfJson } from '../values.js';

/**
 * What a step did. An `agent`, a `chain` and a `wrapper` each enclose other steps. An agent's output is a reply, a
 * chain's is one if it is plain text, and a wrapper's only shows which of the calls inside it gave the reply.
 */
export type Role = 'model' | 'agent' | 'chain' | 'wrapper' | 'retriever' | 'tool' | 'other';

export interface Step {
  role: Role;
  traceId: string;
  id: string;
  parentId: string;
  start: unknown;
  failed: boolean;
  output: unknown;
  who: { user_id: unknown; session_id: unknown };
  /** Its documents replace those that were retrieved before it. */
  reranks?: boolean;
  documents: () => Document[];
  call: () => Pick<ToolCall, 'name' | 'arguments'>;
  /** Throws InvalidEvent if the step has no conversation. */
  read: () => JsonObject;
}

export type SkipReason =
  'not_a_model_call' | 'no_conversation' | 'failed_call' | 'tool_call' | 'own_traffic' | 'superseded';

type Fields = JsonObject & Conversation;

/** A reply's own fields, and those that it gains from the other steps. */
export type Outcome = { fields: Fields; gained: JsonObject } | { skipped: SkipReason };

const ENCLOSING: Role[] = ['agent', 'chain', 'wrapper'];
/** Deeper than any real trace. It ends the search in one whose parents form a cycle. */
const MAX_DEPTH = 100;

/**
 * Returns an outcome for each step. `isWhole` says that no more steps of this trace will come. Otherwise an agent's
 * span never counts as a reply, because the call that wrote that reply may be in another batch.
 */
export function readTrace(given: readonly Step[], isWhole: boolean): Map<Step, Outcome> {
  const steps = inOrderOfTime(given);
  const outcomes = new Map<Step, Outcome>();
  const replies = new Map<Step, Fields>();
  const byId = new Map(steps.map((step) => [step.id, step]));
  for (const step of steps) {
    const read = step.role === 'model' ? replyOf(step) : 'not_a_model_call';
    // A provider's SDK may add a span of its own, without content, inside the one that records the call.
    const isRepeat = read === 'no_conversation' && step.parentId && byId.get(step.parentId)?.role === 'model';
    outcomes.set(step, { skipped: typeof read === 'string' && !isRepeat ? read : 'superseded' });
    if (typeof read !== 'string') replies.set(step, read);
  }

  const turns = new Map(steps.map((step) => [step, outermost(step, byId)]));
  for (const inTurn of byGroup(steps, (step) => turns.get(step)?.id ?? '')) {
    const [first] = inTurn;
    const enclosing = first && turns.get(first);
    const calls = new Map(
      inTurn.flatMap((step) => (replies.has(step) ? [[step, replies.get(step) as Fields]] : [])),
    );
    const chosen = (enclosing && repliesOfTurn(enclosing, calls, isWhole)) ?? lastOfEachRequest(calls);
    let evidenceFrom = 0;
    for (const [at, step] of inTurn.entries()) {
      const fields = chosen.get(step);
      if (!fields) continue;
      const before = step === enclosing ? inTurn : inTurn.slice(evidenceFrom, at);
      outcomes.set(step, { fields, gained: gainedFrom(before, fields, steps) });
      evidenceFrom = at;
    }
    // With no call to show for it, an agent whose input cannot be read is reported, and not passed over.
    if (
      isWhole &&
      enclosing?.role === 'agent' &&
      chosen.size === 0 &&
      replyOf(enclosing) === 'no_conversation'
    )
      outcomes.set(enclosing, { skipped: 'no_conversation' });
  }
  return outcomes;
}

function inOrderOfTime(steps: readonly Step[]): Step[] {
  const timeOf = ({ start }: Step): number => {
    const time = typeof start === 'string' || typeof start === 'number' ? readTime(start, Date.now()) : 0;
    return typeof time === 'number' ? time : 0;
  };
  return steps
    .map((step) => ({ step, time: timeOf(step) }))
    .sort((a, b) => a.time - b.time)
    .map(({ step }) => step);
}

function replyOf(step: Step): Fields | SkipReason {
  try {
    const fields = step.read() as Fields;
    if (endsInToolCall(fields.output_text)) return 'tool_call';
    return isOwnTraffic(fields.input_text, fields.history) ? 'own_traffic' : fields;
  } catch (error) {
    if (error instanceof InvalidEvent) return step.failed ? 'failed_call' : 'no_conversation';
    throw error;
  }
}

/** The outermost step around this one that has an output or has failed, which stands for one turn. */
function outermost(step: Step, byId: ReadonlyMap<string, Step>): Step | undefined {
  let found: Step | undefined;
  for (
    let at: Step | undefined = step, depth = 0;
    at && depth < MAX_DEPTH;
    at = at.parentId ? byId.get(at.parentId) : undefined, depth++
  )
    if (ENCLOSING.includes(at.role) && at.id && (at.failed || at.output != null)) found = at;
  return found;
}

/** The call whose text the turn ended with. A rewritten query or a guardrail's verdict is not what the user saw. */
function repliesOfTurn(
  enclosing: Step,
  calls: ReadonlyMap<Step, Fields>,
  isWhole: boolean,
): Map<Step, Fields> | undefined {
  const all = [...calls];
  const own = enclosing.role === 'wrapper' ? 'not_a_model_call' : replyOf(enclosing);
  const shown = typeof own === 'string' ? undefined : own;
  const texts = new Set(textsIn(parseIfJson(enclosing.output)).map((text) => text.trim()));
  const reply =
    all.findLast(([, { output_text }]) => output_text.trim() === shown?.output_text.trim()) ??
    all.findLast(([, { output_text }]) => output_text.trim() !== '' && texts.has(output_text.trim()));
  if (reply) return new Map([...earlierReplies(reply[1], all), reply]);
  // The user saw an error, and nothing that was written on the way to it.
  if (enclosing.failed) return new Map(earlierReplies(all.at(-1)?.[1], all));
  const isPlain = shown && [shown.input_text, shown.output_text].every((text) => parseIfJson(text) === text);
  const standsAlone = isWhole && shown && (isPlain || (enclosing.role === 'agent' && calls.size === 0));
  return standsAlone ? new Map([[enclosing, shown]]) : undefined;
}

/** One step can enclose a whole conversation. The replies to its earlier turns are then in the last one's history. */
function earlierReplies(last: Fields | undefined, calls: readonly [Step, Fields][]): [Step, Fields][] {
  const earlier = new Set(
    last?.history.flatMap(({ role, content }) => (role === 'assistant' ? content : [])),
  );
  return calls.filter(
    ([, fields]) => earlier.has(fields.output_text) && fields.input_text !== last?.input_text,
  );
}

function textsIn(value: unknown): string[] {
  if (typeof value === 'string') return [value];
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(textsIn) : [];
}

/** Several calls may answer the same request (a draft, a retry). The user saw only the last one. */
function lastOfEachRequest(calls: ReadonlyMap<Step, Fields>): Map<Step, Fields> {
  const requestOf = ({ history, input_text }: Fields): string =>
    `${history.filter(({ role }) => role === 'user').length} ${input_text}`;
  return new Map(new Map([...calls].map((call) => [requestOf(call[1]), call])).values());
}

function gainedFrom(before: readonly Step[], fields: Fields, trace: readonly Step[]): JsonObject {
  const gained: JsonObject = {};
  const retrievers = before.filter(({ role }) => role === 'retriever');
  const documents = retrievers
    .slice(
      Math.max(
        0,
        retrievers.findLastIndex(({ reranks }) => reranks),
      ),
    )
    .flatMap((step) => step.documents());
  if (documents.length > 0) gained.documents = [...new Map(documents.map((one) => [one.text, one])).values()];

  const tools = before.filter(({ role }) => role === 'tool');
  const calls = tools.map((step) => ({
    ...step.call(),
    result: step.output == null ? null : asText(step.output),
    failed: step.failed,
  }));
  // The model's own messages show best what it was told, but only a tool's span says that the tool failed.
  if (fields.tool_calls.length === 0 && calls.length > 0) gained.tool_calls = calls;
  else if (calls.length === fields.tool_calls.length && calls.some(({ failed }) => failed))
    gained.tool_calls = fields.tool_calls.map((call, at) => ({
      ...call,
      failed: call.failed || (calls[at]?.name === call.name && calls[at].failed),
    }));

  for (const name of ['user_id', 'session_id'] as const) {
    const known = fields[name] ?? trace.find(({ who }) => who[name])?.who[name];
    if (known !== fields[name]) gained[name] = known;
  }
  return gained;
}
