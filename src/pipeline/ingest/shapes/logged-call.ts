import { InvalidEvent, isJsonObject, type JsonObject } from '../../../contract/json.js';
import { answerIn, apiResponseIn, requestMessages, withAnswer } from '../apis/call.js';
import { conversationOf } from '../messages/conversation.js';
import type { Reading } from '../messages/read.js';
import { member, parseIfJson, textIn } from '../values.js';
import { dimensionsInMetadata, ifUnique, type Shape } from './shape.js';

/** `{request, response}`: a call to any of the APIs in ../apis. */
export const loggedCall: Shape = {
  inFirstRelease: true,
  matches: ({ request, response }) =>
    typeof request === 'object' ||
    isJsonObject(parseIfJson(request)) ||
    (request !== undefined && typeof response !== 'string'),
  read: ({ request, response }, reading) => fieldsOfCall(bodyOf(request), bodyOf(response), reading),
};

/** Proxies and batch jobs log the whole HTTP message. */
function bodyOf(message: unknown): unknown {
  const parsed = parseIfJson(message);
  const isBare =
    isJsonObject(parsed) &&
    ['messages', 'input', 'choices', 'output', 'content'].some((name) => name in parsed);
  return (isBare ? undefined : member(parsed, 'body')) ?? parsed;
}

export function fieldsOfCall(loggedRequest: unknown, loggedResponse: unknown, reading: Reading): JsonObject {
  const request = parseIfJson(loggedRequest);
  if (!isJsonObject(request)) throw new InvalidEvent("request: expected the API's request object");
  const response = apiResponseIn(loggedResponse) ?? parseIfJson(loggedResponse);
  if (!isJsonObject(response))
    throw new InvalidEvent("response: expected the API's response object, or the events of its stream");
  const asked = requestMessages(request, reading);
  const answer = answerIn(response);
  const { version, tags } = dimensionsInMetadata(
    member(request, 'metadata', 'requestMetadata', 'labels') ?? response.metadata,
  );
  // The Responses API names a stored prompt in `prompt`. Its response gives the version even if the request did not.
  const prompt = [response.prompt, request.prompt].filter(isJsonObject).find((one) => one.version != null);
  return {
    ...conversationOf(withAnswer(asked, answer, reading), 'request.messages'),
    event_id: ifUnique(answer.id),
    model: answer.model ?? request.model ?? (reading.literal ? undefined : textIn(request.modelId)),
    occurred_at: answer.time,
    user_id: request.user ?? (isJsonObject(request.metadata) ? request.metadata.user_id : undefined),
    version: version ?? prompt?.version,
    tags,
  };
}
