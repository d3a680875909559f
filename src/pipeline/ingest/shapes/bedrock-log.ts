import { InvalidEvent, type JsonObject } from '../../../contract/json.js';
import { unfinishedStream } from '../apis/api.js';
import { member, objectsIn, parseIfJson } from '../values.js';
import { fieldsOfCall } from './logged-call.js';
import { dimensionsInMetadata, ifUnique, type Shape } from './shape.js';

/** Amazon Bedrock's model invocation log. Its bodies are those of Converse, or of the model's own API. */
export const bedrockLog: Shape = {
  matches: ({ schemaType }) => schemaType === 'ModelInvocationLog',
  read(event, reading) {
    if (event.errorCode) throw new InvalidEvent('errorCode: the call failed, so there is no reply');
    const [request, response] = ['input', 'output'].map((side) => {
      const body = member(parseIfJson(event[side]), `${side}BodyJson`);
      if (body !== undefined) return body;
      throw new InvalidEvent(
        `${side}.${side}BodyJson: is missing. Bedrock writes a body of over 100 KB to S3 instead.`,
      );
    });
    const completion = asCompletion(response);
    if (member(parseIfJson(response), 'embedding', 'embeddings'))
      throw new InvalidEvent('output: holds an embedding, and no reply');
    return {
      ...fieldsOfCall(
        (completion && asChatRequest(parseIfJson(request))) ?? request,
        completion ?? response,
        reading,
      ),
      documents: member(parseIfJson(request), 'documents'),
      ...dimensionsInMetadata(event.requestMetadata),
      event_id: ifUnique(event.requestId),
      model: event.modelId,
      occurred_at: event.timestamp,
    };
  },
};

/** Those models take a prompt. Cohere's also take the turns before it. */
function asChatRequest(body: unknown): JsonObject | undefined {
  const prompt = member(body, 'prompt', 'inputText', 'message');
  const earlier = objectsIn(member(body, 'chatHistory')).map(({ role, message }) => ({
    role: role === 'CHATBOT' ? 'assistant' : role,
    content: message ?? '',
  }));
  return prompt
    ? { system: member(body, 'preamble'), messages: [...earlier, { role: 'user', content: prompt }] }
    : undefined;
}

/**
 * Rewrites the body that Llama, Mistral, Titan or Cohere answers InvokeModel with, whole or streamed, as a response of
 * OpenAI's Completions. Their names are too common to be recognised outside Bedrock's log.
 */
function asCompletion(body: unknown): JsonObject | undefined {
  const parsed = parseIfJson(body);
  const pieces = objectsIn([parsed].flat()).flatMap((piece) =>
    [member(piece, 'outputs', 'results') ?? piece].flat(),
  );
  const texts = pieces
    .map((piece) => member(piece, 'generation', 'outputText', 'text'))
    .filter((text) => typeof text === 'string');
  if (texts.length === 0) return undefined;
  const finish_reason = pieces
    .map((piece) => member(piece, 'stopReason', 'completionReason', 'finishReason'))
    .findLast(Boolean);
  if (Array.isArray(parsed) && !finish_reason) throw unfinishedStream();
  return { choices: [{ text: texts.join(''), finish_reason }] };
}
