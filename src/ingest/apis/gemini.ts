import type { JsonObject } from '../../contract/json.js';
import { member, objectsIn } from '../values.js';
import { append, noReply, onlyOne, unfinishedStream, type Api } from './api.js';

const partsOf = (candidate: unknown): JsonObject[] =>
  objectsIn(member(member(candidate, 'content'), 'parts'));

const isResponse = (response: JsonObject): boolean =>
  objectsIn(response.candidates).some((candidate) => member(candidate, 'content', 'finishReason')) ||
  member(response, 'promptFeedback', 'usageMetadata') !== undefined;

/** Gemini's generateContent, on Google AI and Vertex AI. */
export const gemini: Api = {
  isResponse,

  read(response) {
    const candidates = objectsIn(response.candidates);
    if (candidates.length === 0) throw noReply(member(member(response, 'promptFeedback'), 'blockReason'));
    const candidate = onlyOne(candidates, 'response.candidates');
    const parts = partsOf(candidate);
    const reason = member(candidate, 'finishReason');
    if (parts.length === 0 && reason !== 'STOP') throw noReply(reason);
    return {
      messages: [{ role: 'model', parts }],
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
    const parts: JsonObject[] = [];
    for (const part of pieces.flatMap(partsOf)) {
      const last = parts.at(-1);
      if (typeof last?.text === 'string' && typeof part.text === 'string' && !last.thought === !part.thought)
        append(last, 'text', part.text);
      else parts.push({ ...part });
    }
    return { ...events[0], candidates: [{ content: { parts }, finishReason }] };
  },
};
