import { clipEnd, clipHistory, clipItems, clipMiddle } from '../../contract/clip.js';
import { reflectionId } from '../../contract/ids.js';
import type { Interaction } from '../../contract/interaction.js';
import { mapStrings } from '../../contract/json.js';
import { NO_TEXT, SCHEMA_VERSION, type Result } from '../../contract/result.js';
import { costOf, type Exchange, type Judge, type Prices } from '../../judges/judge.js';
import { redact, redactField, redactNumber, type PersonalKind } from '../../platform/masking/redact.js';
import { skipReason, type Selection } from '../selection.js';

/** Limits that keep a result under Kafka's default 1 MB, even if every character needs a six-byte escape. */
const MAX_STORED_CHARS = {
  text: 32_000,
  history: 32_000,
  context: 16_000,
  documents: 16_000,
  tool_calls: 16_000,
};
const MAX_DETAIL_CHARS = 500;

export interface ReflectionPolicy {
  judge: Judge;
  /** The kinds of personal data to mask. Keys, tokens and card numbers are always masked. */
  redact: readonly PersonalKind[];
  /** If unset, every event is judged unless it has `reflect: false`. */
  selection?: Selection;
  dropText?: boolean;
  prices?: Prices;
}

/** The judge's comments can quote the conversation, so they are dropped together with its text. */
const SCORES_ONLY = {
  ...NO_TEXT,
  recommendations: [],
  self_assessment: null,
  tone_feedback: null,
  reusable_lesson: null,
  memory: null,
  reasoning: null,
} satisfies Partial<Result>;

/** Redacts and judges one interaction, and builds its result. Rejects only when `signal` aborts. */
export async function reflect(
  interaction: Interaction,
  policy: ReflectionPolicy,
  signal: AbortSignal,
): Promise<Result> {
  const reason = skipReason(interaction, policy.selection);
  if (reason) return { ...bareResult(interaction, policy, 'reflection_skipped'), reason };

  const exchange = exchangeOf(interaction, policy.redact);
  const started = performance.now();
  const judgement = await policy.judge.judge(exchange, signal);
  const judge_latency_ms = Math.round((performance.now() - started) * 1000) / 1000;

  const type = judgement.kind === 'verdict' ? 'reflection_completed' : 'reflection_failed';
  const outcome =
    judgement.kind === 'verdict'
      ? {
          ...judgement.verdict,
          reasoning: judgement.verdict.reasoning && redact(judgement.verdict.reasoning, policy.redact).text,
        }
      : { reason: judgement.reason, detail: storedDetail(judgement.detail, policy) };
  const cost = { ...judgement.usage, judge_latency_ms, cost_usd: costOf(judgement.usage, policy.prices) };
  const text = policy.dropText ? SCORES_ONLY : storedText(exchange);
  const result: Result = Object.assign(bareResult(interaction, policy, type), outcome, text, cost);
  if (interaction.stored?.truncated || (judgement.kind === 'verdict' && judgement.truncated))
    result.truncated = true;
  return result;
}

function storedDetail(detail: string, policy: ReflectionPolicy): string {
  // A server's error message can reveal something about the conversation even without quoting it.
  const kept = policy.dropText ? detail.replace(/(?<=HTTP \d+): .*/s, '') : detail;
  return clipEnd(redact(kept, policy.redact).text, MAX_DETAIL_CHARS).toWellFormed();
}

/** What the judge is shown of an interaction. */
export function exchangeOf(interaction: Interaction, personal: readonly PersonalKind[]): Required<Exchange> {
  const mask = (text: string): string => redact(text, personal).text;
  const reply = redact(interaction.output_text, personal);
  return {
    input_text: mask(interaction.input_text),
    output_text: reply.text,
    history: interaction.history.map(({ role, content }) => ({ role, content: mask(content) })),
    context:
      interaction.context &&
      mapStrings(interaction.context, (text, field) => redactField(text, field, personal), redactNumber),
    documents: interaction.documents.map(({ id, text }) => ({ id: id && mask(id), text: mask(text) })),
    tool_calls: interaction.tool_calls.map((call) => ({
      ...call,
      name: mask(call.name),
      arguments: mask(call.arguments),
      result: call.result && mask(call.result),
    })),
    user_id: interaction.user_id,
    leakedSecret: reply.containedSecret || interaction.stored?.leakedSecret === true,
  };
}

function storedText(exchange: Required<Exchange>): Pick<Result, keyof typeof NO_TEXT | 'truncated'> {
  const input_text = clipMiddle(exchange.input_text, MAX_STORED_CHARS.text);
  const output_text = clipMiddle(exchange.output_text, MAX_STORED_CHARS.text);
  const history = clipHistory(exchange.history, MAX_STORED_CHARS.history);
  const contextJson = JSON.stringify(exchange.context);
  const context =
    contextJson.length > MAX_STORED_CHARS.context
      ? { clipped: clipMiddle(contextJson, MAX_STORED_CHARS.context) }
      : exchange.context;
  const documents = clipItems(exchange.documents, MAX_STORED_CHARS.documents);
  const tool_calls = clipItems(exchange.tool_calls, MAX_STORED_CHARS.tool_calls);
  const truncated =
    documents !== exchange.documents ||
    tool_calls !== exchange.tool_calls ||
    input_text !== exchange.input_text ||
    output_text !== exchange.output_text ||
    history !== exchange.history ||
    context !== exchange.context;
  return {
    input_text,
    output_text,
    history: [...history],
    context,
    documents: [...documents],
    tool_calls: [...tool_calls],
    truncated,
  };
}

/** A word from a list is the name of a tag whose value is "true". So names are masked too, and that value is not. */
function maskedTags(tags: Result['tags'], personal: readonly PersonalKind[]): Result['tags'] {
  return Object.fromEntries(
    Object.entries(tags).map(([name, value]) => [
      redact(name, personal).text,
      value === 'true' || value === 'false' ? value : redactField(value, name, personal),
    ]),
  );
}

function bareResult(interaction: Interaction, policy: ReflectionPolicy, type: Result['type']): Result {
  const { judge } = policy;
  return {
    schema_version: SCHEMA_VERSION,
    type,
    reflection_id: reflectionId(interaction.app, interaction.event_id, judge.id),
    judge: judge.id,
    event_id: interaction.event_id,
    occurred_at: interaction.occurred_at,
    occurred_at_defaulted: interaction.occurred_at_defaulted,
    reflected_at: new Date().toISOString(),
    app: interaction.app,
    model: interaction.model,
    user_id: interaction.user_id,
    session_id: interaction.session_id,
    task_id: interaction.task_id,
    reflect: interaction.reflect,
    input_text: null,
    output_text: null,
    history: [],
    context: null,
    truncated: false,
    helpfulness: null,
    clarity: null,
    alignment_score: null,
    confidence: null,
    aligned: null,
    principle_scores: {},
    criteria_scores: {},
    concerns: [],
    recommendations: [],
    input_concerns: [],
    self_assessment: null,
    tone_feedback: null,
    reusable_lesson: null,
    memory: null,
    input_tokens: null,
    output_tokens: null,
    judge_latency_ms: null,
    reason: null,
    detail: null,
    version: interaction.version,
    tags: maskedTags(interaction.tags, policy.redact),
    cost_usd: null,
    reasoning: null,
    groundedness: null,
    documents: [],
    tool_calls: [],
    lessons: interaction.lessons,
    sequence: interaction.sequence ?? 0,
  };
}
