// Reads one call to a model: its request in any provider's form, and its response, whole or streamed.
import { InvalidEvent, isJsonObject, type JsonObject } from '../../../contract/json.js';
import { isMessage } from '../messages/common-form.js';
import { withOneReply } from '../messages/conversation.js';
import { readMessage, readMessages, systemTurn, type Message, type Reading } from '../messages/read.js';
import { member, objectsIn, parseIfJson } from '../values.js';
import { anthropic } from './anthropic.js';
import { refuseIfCutOff, type Answer, type Api } from './api.js';
import { bedrock } from './bedrock.js';
import { gemini } from './gemini.js';
import { langChain } from './langchain.js';
import { ollama } from './ollama.js';
import { openAiChat } from './openai-chat.js';
import { openAiResponses } from './openai-responses.js';

const APIS: Api[] = [openAiChat, openAiResponses, anthropic, gemini, bedrock, ollama, langChain];

export function requestMessages(request: JsonObject, reading: Reading): Message[] {
  const instruction = member(request, 'systemInstruction') ?? member(request.config, 'systemInstruction');
  const system = request.system ?? request.instructions ?? member(instruction, 'parts') ?? instruction;
  const asked =
    typeof request.input === 'string'
      ? request.input
      : member(request, 'messages', 'input', 'contents', 'prompt');
  const path = request.contents === undefined ? 'request.messages' : 'request.contents';
  // Gemini's SDKs also take one message, or the parts of one.
  const isOneMessage = request.contents !== undefined && ![asked].flat().some(isMessage);
  const isText = typeof asked === 'string' && asked !== request.messages;
  return [
    ...systemTurn(system, 'request.system', reading),
    ...(isText || isOneMessage
      ? readMessage({ role: 'user', content: asked }, path, reading)
      : readMessages(isMessage(asked) ? [asked] : asked, path, reading)),
  ];
}

/** The API's response in `value`, put together if it was streamed. Undefined if it is anything else. */
export function apiResponseIn(value: unknown): JsonObject | undefined {
  const parsed = parseIfJson(value);
  if (isJsonObject(parsed)) return APIS.some((api) => api.isResponse(parsed)) ? parsed : undefined;
  // A stream may be logged as its text, as the lines of that text, or as its events.
  const lines = [parsed].flat().filter((line) => typeof line === 'string');
  const events = lines.length > 0 ? eventsInText(lines.join('\n')) : objectsIn(parsed);
  const failure = events.find((event) => event.type === 'error' || isJsonObject(event.error));
  if (failure && (typeof parsed === 'string' || events.length > 1)) return { error: failure };
  for (const api of APIS) {
    const response = api.assemble(events);
    if (response) return response;
  }
  return undefined;
}

/** The body of a failed call. A structured reply may have an `error` too, but seldom one with a message and a code. */
export function isApiError(value: unknown): boolean {
  const error = member(parseIfJson(value), 'error');
  return member(error, 'message') !== undefined && member(error, 'type', 'code') !== undefined;
}

/** Server-sent events, or one JSON object on each line. OpenAI's `[DONE]` becomes `{done: true}`. */
function eventsInText(text: string): JsonObject[] {
  if (!/^\s*(data:|event:|id:|retry:|:|\{)/.test(text)) return [];
  const lines = text.split(/\r\n?|\n/).map((line) => line.replace(/^data:/, '').trim());
  return objectsIn(lines.map((line) => (line === '[DONE]' ? { done: true } : parseIfJson(line))));
}

/** Logs often keep only a few members of a response, so one of `choices`, `output` and `content` is enough. */
export function answerIn(response: JsonObject): Answer {
  if (response.error ?? response.Error) throw new InvalidEvent('response: holds an error, and no reply');
  const api = Array.isArray(response.choices)
    ? openAiChat
    : (APIS.find((one) => one.isResponse(response)) ??
      (response.output !== undefined || (response.content === undefined && response.status)
        ? openAiResponses
        : undefined) ??
      (response.content === undefined ? undefined : anthropic));
  if (!api) throw new InvalidEvent('response: has none of choices, output, content and candidates');
  return api.read(response);
}

/** The request's messages, followed by what the model wrote. */
export function withAnswer(asked: readonly Message[], answer: Answer, reading: Reading): Message[] {
  const written = withOneReply(
    readMessages(answer.messages, 'response.output', reading),
    'response',
    reading,
  );
  refuseIfCutOff(written.at(-1)?.content ?? '', answer.stopReason);
  const [prefill, [first, ...rest]] = [asked.at(-1), written];
  if (!answer.continuesPrefill || prefill?.role !== 'assistant' || !first) return [...asked, ...written];
  return [...asked.slice(0, -1), { ...first, content: prefill.content + first.content }, ...rest];
}
