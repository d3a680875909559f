// Rewrites the messages of other SDKs as OpenAI and Anthropic write theirs, which is all that read.ts knows.
import type { Turn } from '../../../contract/interaction.js';
import { isJsonObject, type JsonObject } from '../../../contract/json.js';
import { member, objectsIn, textIn, tidyName } from '../values.js';
import { bedrock } from './bedrock.js';
import { gemini } from './gemini.js';
import { langChain } from './langchain.js';
import { openAiResponses } from './openai-responses.js';
import { isText, isToolCall, isToolResult, type Dialect } from './parts.js';
import { shareGpt } from './sharegpt.js';
import { partsOfTaggedText, resultsInTaggedText } from './tagged-text.js';
import { vercel } from './vercel.js';

const DIALECTS: Dialect[] = [shareGpt, langChain, vercel, gemini, bedrock, openAiResponses];

const ROLES = new Map([
  ['human', 'user'],
  ['ai', 'assistant'],
  ['model', 'assistant'],
  ['developer', 'system'],
  ['function', 'tool'],
]);

export function roleOf({ role }: JsonObject): string {
  const stated = textIn(role).toLowerCase();
  return ROLES.get(stated) ?? stated;
}

export function isMessage(value: unknown): value is JsonObject {
  return isJsonObject(value) && (typeof value.role === 'string' || rewritten(value, 'message') !== undefined);
}

/** Whether it has only a usual role and a text without tags, as most messages do. Every reading takes it as it is. */
export function isPlainMessage(message: unknown): message is Turn {
  if (!isJsonObject(message) || Object.keys(message).length !== 2) return false;
  const { role, content } = message;
  if (typeof content !== 'string') return false;
  return role === 'assistant'
    ? !partsOfTaggedText(content)
    : (role === 'user' || role === 'system') && !resultsInTaggedText(content);
}

export function inCommonForm(given: JsonObject): JsonObject[] {
  const named = rewritten(given, 'message') ?? given;
  const own: JsonObject = typeof named.role === 'string' ? { ...named, role: tidyName(named.role) } : named;
  const message = {
    ...own,
    tool_calls: member(own, 'toolCalls'),
    function_call: member(own, 'functionCall'),
  };
  // LiteLLM and OpenRouter put a picture that the model made beside its text.
  const [text, images] = [
    member(own, 'parts', 'content'),
    roleOf(own) === 'assistant' ? objectsIn(own.images) : [],
  ];
  const content = images.length > 0 ? [text ?? [], images].flat() : text;
  if (content === undefined || content === '' || own.role === undefined) return [message];

  const isAssistant = roleOf(own) === 'assistant';
  const readTags = isAssistant ? partsOfTaggedText : resultsInTaggedText;
  const parts = [content].flat().flatMap((part: unknown) => {
    const common: unknown[] = (isJsonObject(part) && rewritten(part, 'part')) || [part];
    return common.flatMap((one) => readTags(textOf(one)) ?? [one]);
  });
  return (isAssistant ? stepsOf(parts) : [parts]).map((step, at, steps) =>
    at === steps.length - 1 ? { ...message, parts: step } : { role: own.role, parts: step },
  );
}

function rewritten<Kind extends keyof Dialect>(
  value: JsonObject,
  kind: Kind,
): ReturnType<NonNullable<Dialect[Kind]>> | undefined {
  for (const dialect of DIALECTS) {
    const common = dialect[kind]?.(value);
    if (common) return common as ReturnType<NonNullable<Dialect[Kind]>>;
  }
  return undefined;
}

function textOf(part: unknown): string {
  return isText(part) ? textIn(member(part, 'text', 'content', 'refusal')) : textIn(part);
}

/** One message can hold a whole turn: text, calls, their results and more text. This splits it into its steps. */
function stepsOf(parts: readonly unknown[]): unknown[][] {
  const steps: unknown[][] = [[]];
  let state = 'writing';
  for (const part of parts) {
    const next = isToolResult(part)
      ? 'answered'
      : isToolCall(part)
        ? 'called'
        : textOf(part).trim()
          ? 'writing'
          : state;
    if (next !== state && state !== 'writing') steps.push([]);
    steps.at(-1)?.push(part);
    state = next;
  }
  // With no text after the last result, the turn is still at that call.
  return state === 'answered' && steps.length > 1 ? steps.slice(0, -1) : steps;
}
