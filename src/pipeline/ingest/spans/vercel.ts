import { isJsonObject } from '../../../contract/json.js';
import { requestMessages } from '../apis/call.js';
import { readMessage, type Message } from '../messages/read.js';
import { objectsIn, parseIfJson, textIn } from '../values.js';
import { firstOf } from './attributes.js';
import { conversationOfCall, type Convention } from './convention.js';

/** The Vercel AI SDK's telemetry. `ai.generateText` covers a whole turn, and `ai.generateText.doGenerate` one call. */
export const vercel: Convention = {
  roleOf(attributes) {
    const operation = textIn(firstOf(attributes, 'ai.operationId', 'operation.name'));
    if (!operation.startsWith('ai.')) return undefined;
    if (/\.do(Generate|Stream)\b/.test(operation)) return 'model';
    if (operation.startsWith('ai.toolCall')) return 'tool';
    return /^ai\.(generate|stream)(Text|Object)\b/.test(operation) ? 'agent' : 'other';
  },
  conversationOf(attributes, _, reading) {
    const text = firstOf(
      attributes,
      'ai.response.text',
      'ai.response.object',
      'ai.result.text',
      'ai.result.object',
    );
    const calls = objectsIn(parseIfJson(firstOf(attributes, 'ai.response.toolCalls', 'ai.result.toolCalls')));
    if (text === undefined && calls.length === 0) return undefined;
    const parts = [
      { type: 'text', text: text ?? '' },
      ...calls.map((call) => ({ ...call, type: 'tool-call' })),
    ];
    const reply = { role: 'assistant', parts, reasoning: attributes.get('ai.response.reasoning') };
    const prompt = parseIfJson(attributes.get('ai.prompt'));
    const asked = (): Message[] =>
      requestMessages(
        isJsonObject(prompt) ? prompt : { messages: attributes.get('ai.prompt.messages') ?? [] },
        reading,
      );
    return conversationOfCall(
      asked,
      readMessage(reply, 'ai.response', reading),
      ['ai.prompt', 'ai.response'],
      reading,
    );
  },
};
