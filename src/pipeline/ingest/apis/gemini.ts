import type { JsonObject } from '../../../contract/json.js';
import { member, objectsIn } from '../values.js';
import { append, noReply, onlyOne, unfinishedStream, type Api } from './api.js';

const partsOf = (candidate: unknown): JsonObject[] =>
  objectsIn(member(member(candidate, 'content'), 'parts'));

/** Google's Agent Development Kit logs the one candidate in place of the response. */
const candidatesOf = (response: JsonObject): JsonObject[] =>
  partsOf(response).length > 0 ? [response] : objectsIn(response.candidates);

const isResponse = (response: JsonObject): boolean =>
  candidatesOf(response).some((candidate) => member(candidate, 'content', 'finishReason')) ||
  member(response, 'promptFeedback', 'usageMetadata') !== undefined;

/** Gemini's generateContent, on Google AI and Vertex AI. */
export const gemini: Api = {
  isResponse,

  read(response) {
    const candidates = candidatesOf(response);
    if (candidates.length === 0) throw noReply(member(member(response, 'promptFeedback'), 'blockReason'));
    const candidate = onlyOne(candidates, 'response.candidates');
    const parts = withTextJoined(partsOf(candidate));
    const stopReason = member(candidate, 'finishReason');
    if (parts.length === 0 && !stopReason) throw noReply(stopReason);
    return {
      messages: [{ role: 'model', parts }],
      stopReason,
      id: member(response, 'responseId'),
      model: member(response, 'modelVersion'),
      time: member(response, 'createTime'),
    };
  },

  assemble(events) {
    if (!events.some(isResponse)) return undefined;
    const pieces = events.flatMap(({ candidates }) => objectsIn(candidates));
    if (pieces.length === 0) return events[0];
    onlyOne([...new Set(pieces.map(({ index }) => index ?? 0))], 'response.candidates');
    const finishReason = pieces.map((piece) => member(piece, 'finishReason')).findLast(Boolean);
    if (!finishReason) throw unfinishedStream();
    return { ...events[0], candidates: [{ content: { parts: pieces.flatMap(partsOf) }, finishReason }] };
  },
};

/** Gemini may end a part in the middle of a word, whether or not it streams. */
function withTextJoined(pieces: readonly JsonObject[]): JsonObject[] {
  const parts: JsonObject[] = [];
  for (const part of pieces) {
    const last = parts.at(-1);
    if (typeof last?.text === 'string' && typeof part.text === 'string' && !last.thought === !part.thought)
      append(last, 'text', part.text);
    else parts.push({ ...part });
  }
  return parts;
}
