import type { JsonObject } from '../../../contract/json.js';
import { member, objectsIn, parseIfJson } from '../values.js';
import { unfinishedStream } from './api.js';

/**
 * Rewrites the body that Llama, Mistral, Titan or Cohere answers InvokeModel with, whole or streamed, as a response of
 * OpenAI's Completions. Their names are too common to be recognised outside Bedrock's log.
 */
export function asCompletion(body: unknown): JsonObject | undefined {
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
