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
 * chain's is one if it is plain text, and a wrapper's only shows which of the calls inside it gave the reply. A `check`
 * is a guardrail or an evaluator.
 */
export type Role = 'model' | 'agent' | 'chain' | 'wrapper' | 'retriever' | 'tool' | 'check' | 'other';

export interface Step {
  role: Role;
  traceId: string;
  id: string;
  parentId: string;
  start: unknown;
  /** Orders steps that start in the same millisecond. Without it, they keep the order in which they came. */
  rank?: string;
  failed: boolean;
  output: unknown;
  /** What any step may say about the whole trace. */
  shared: { user_id: unknown; session_id: unknown; lessons?: unknown };
  /** Its documents replace those that were retrieved before it. */
  reranks?: boolean;
  documents: () => Document[];
  call: () => Pick<ToolCall, 'name' | 'arguments'>;
  /** Throws InvalidEvent if the step has no conversation. */
  read: () => JsonObject;
}

export type SkipReason =
  'not_a_model_call' | 'no_conversation' | 'failed_call' | 'tool_call' | 'own_traffic' | 'superseded';

/** `prompt` is what the model was sent in place of the user's own words. */
type Fields = JsonObject & Conversation & { prompt?: string };
type Call = [Step, Fields];

/** A reply has the fields that it gains from the other steps. */
export type Outcome = { gained: JsonObject } | { skipped: SkipReason };

const ENCLOSING: Role[] = ['agent', 'chain', 'wrapper'];
/** Deeper than any real trace. It ends the search in one whose parents form a cycle. */
const MAX_DEPTH = 100;

/** Returns an outcome for each step of a whole trace. */
export function readTrace(given: readonly Step[]): Map<Step, Outcome> {
  const outcomes = new Map<Step, Outcome>(given.map((step) => [step, { skipped: 'superseded' }]));
  const byId = new Map(given.map((step) => [step.id, step]));
  // An exporter that retries sends a span twice.
  const steps = inOrderOfTime(given.filter((step) => !step.id || byId.get(step.id) === step));
  const around = new Map(steps.map((step) => [step, stepsAround(step, byId)]));
  const isIn = (step: Step, ...roles: Role[]): boolean =>
    around.get(step)?.some(({ role }) => roles.includes(role)) ?? false;
  const shared = (['user_id', 'session_id', 'lessons'] as const).map(
    (name) => [name, steps.find((step) => step.shared[name])?.shared[name]] as const,
  );
  const written = new Map<Step, Fields>();
  for (const step of steps) {
    const read = step.role === 'model' ? replyOf(step) : 'not_a_model_call';
    // A provider's SDK may add a span of its own, without content, inside the one that records the call.
    const isRepeat = read === 'no_conversation' && step.parentId && byId.get(step.parentId)?.role === 'model';
    if (typeof read === 'string' && !isRepeat) outcomes.set(step, { skipped: read });
    else if (typeof read !== 'string' && endsInToolCall(read.output_text))
      outcomes.set(step, { skipped: 'tool_call' });
    if (typeof read !== 'string') written.set(step, read);
  }

  // What is written inside a tool or a retriever goes to the model that called it, if there is one.
  const hasCaller = steps.some((step) => step.role === 'model' && !isIn(step, 'tool', 'retriever', 'check'));
  const isInner = (step: Step): boolean => hasCaller && isIn(step, 'tool', 'retriever');
  // The outermost step that has an output or has failed stands for one turn.
  const turnOf = (step: Step): Step | undefined =>
    around
      .get(step)
      ?.findLast(
        (one) =>
          ENCLOSING.includes(one.role) && one.id && (one.failed || one.output != null) && !isInner(one),
      );

  for (const inTurn of byGroup(
    steps.filter((step) => !isIn(step, 'check')),
    (step) => turnOf(step)?.id ?? '',
  )) {
    const enclosing = inTurn[0] && turnOf(inTurn[0]);
    const all = inTurn.flatMap((step): Call[] =>
      written.has(step) ? [[step, written.get(step) as Fields]] : [],
    );
    const calls = all.filter(([, { output_text }]) => !endsInToolCall(output_text));
    const chosen = new Map(
      (enclosing && repliesOfTurn(enclosing, calls, all)) ??
        lastOfEachRequest(calls.filter(([step]) => !isInner(step))),
    );
    let evidenceFrom = 0;
    for (const [at, step] of inTurn.entries()) {
      const fields = chosen.get(step);
      if (!fields) continue;
      const before = step === enclosing ? inTurn : inTurn.slice(evidenceFrom, at);
      outcomes.set(step, { gained: gainedFrom(before, fields, shared) });
      evidenceFrom = at;
    }
    // With no call to show for it, an agent whose input cannot be read is reported, and not passed over.
    if (enclosing?.role === 'agent' && chosen.size === 0 && replyOf(enclosing) === 'no_conversation')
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
    .map((step) => ({ step, time: timeOf(step), rank: step.rank ?? '' }))
    .sort((a, b) => a.time - b.time || +(a.rank > b.rank) - +(a.rank < b.rank))
    .map(({ step }) => step);
}

function replyOf(step: Step): Fields | SkipReason {
  try {
    const fields = step.read() as Fields;
    return isOwnTraffic(fields.input_text, fields.history) ? 'own_traffic' : fields;
  } catch (error) {
    if (error instanceof InvalidEvent) return step.failed ? 'failed_call' : 'no_conversation';
    throw error;
  }
}

/** The step itself, and then each one that encloses it. */
function stepsAround(step: Step, byId: ReadonlyMap<string, Step>): Step[] {
  const steps = [];
  for (
    let at: Step | undefined = step;
    at && steps.length < MAX_DEPTH;
    at = at.parentId ? byId.get(at.parentId) : undefined
  )
    steps.push(at);
  return steps;
}

/**
 * The call whose text the turn ended with. A rewritten query or a guardrail's verdict is not what the user saw.
 * `withToolCalls` also has the calls that asked for a tool.
 */
function repliesOfTurn(
  enclosing: Step,
  calls: readonly Call[],
  withToolCalls: readonly Call[],
): Call[] | undefined {
  const own = enclosing.role === 'wrapper' ? 'not_a_model_call' : replyOf(enclosing);
  const shown = typeof own === 'string' || endsInToolCall(own.output_text) ? undefined : own;
  const texts = new Set(textsIn(parseIfJson(enclosing.output)).map((text) => text.trim()));
  const reply =
    calls.findLast(([, { output_text }]) => output_text.trim() === shown?.output_text.trim()) ??
    calls.findLast(([, { output_text }]) => output_text.trim() !== '' && texts.has(output_text.trim())) ??
    (enclosing.failed ? undefined : structuredReply(enclosing.output, withToolCalls.at(-1)));
  if (reply) return [...earlierReplies(reply[1], calls), [reply[0], asAsked(reply[1], shown, enclosing)]];
  // The user saw an error, and nothing that was written on the way to it.
  if (enclosing.failed) return earlierReplies(calls.at(-1)?.[1], calls);
  const isPlain = shown && [shown.input_text, shown.output_text].every((text) => parseIfJson(text) === text);
  return shown && (isPlain || (enclosing.role === 'agent' && calls.length === 0))
    ? [[enclosing, shown]]
    : undefined;
}

/** A framework gets a structured reply by offering the model a tool, whose arguments then become the turn's output. */
function structuredReply(output: unknown, last: Call | undefined): Call | undefined {
  const given = /^\[tool call\] [^\s(]*\((.*)\)$/m.exec(last?.[1].output_text ?? '')?.[1];
  const [asked, ended] = [given, output].map((value) => textsIn(parseIfJson(value)).sort().join('\n'));
  return last && asked && asked === ended
    ? [last[0], { ...last[1], output_text: asText(output) }]
    : undefined;
}

/** The request is what the user gave to the turn, and not the prompt that was made from it. */
function asAsked(call: Fields, turn: Fields | undefined, { role }: Step): Fields {
  const asked = turn?.input_text.trim();
  if (!asked || parseIfJson(asked) !== asked || asked === call.input_text.trim()) return call;
  // A step that encloses a whole conversation was given only its first request.
  if (call.history.some((earlier) => earlier.role === 'user' && earlier.content.trim() === asked))
    return call;
  return role === 'agent' || call.input_text.includes(asked)
    ? { ...call, input_text: asked, prompt: call.input_text }
    : call;
}

/** One step can enclose a whole conversation. The replies to its earlier turns are then in the last one's history. */
function earlierReplies(last: Fields | undefined, calls: readonly Call[]): Call[] {
  const earlier = new Set(
    last?.history.flatMap(({ role, content }) => (role === 'assistant' ? content : [])),
  );
  return calls.filter(
    ([, fields]) => earlier.has(fields.output_text) && fields.input_text !== last?.input_text,
  );
}

function textsIn(value: unknown): string[] {
  if (value == null) return [];
  return typeof value === 'object' ? Object.values(value).flatMap(textsIn) : [asText(value)];
}

/** Several calls may answer the same request (a draft, a retry). The user saw only the last one. */
function lastOfEachRequest(calls: readonly Call[]): Call[] {
  const requestOf = ({ history, input_text }: Fields): string =>
    `${history.filter(({ role }) => role === 'user').length} ${input_text}`;
  return [...new Map(calls.map((call) => [requestOf(call[1]), call])).values()];
}

function gainedFrom(
  before: readonly Step[],
  fields: Fields,
  shared: readonly (readonly [string, unknown])[],
): JsonObject {
  const gained: JsonObject = { input_text: fields.input_text, output_text: fields.output_text };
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
  // Without a retriever's span, only the prompt shows what the model had to go by.
  else if (fields.prompt) gained.history = [...fields.history, { role: 'system', content: fields.prompt }];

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

  for (const [name, value] of shared) if (fields[name] == null && value) gained[name] = value;
  return gained;
}
