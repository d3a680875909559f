// Builds logged calls in the providers' formats.
import { normalise } from '../../src/pipeline/ingest/normalise.js';

export const read = (event) =>
  normalise(event, { place: 'here', time: Date.now(), defaultUserId: 'anonymous' });
export const [Q, A] = ['Is the ferry on time?', 'It leaves at noon.'];
export const user = { role: 'user', content: Q };
export const says = (content, rest = {}) => ({ role: 'assistant', content, ...rest });
export const call = (response, request = { messages: [user] }) => ({ request, response });
export const sse = (events) =>
  events.map((event) => `event: x\r\ndata: ${JSON.stringify(event)}\r\n\r\n`).join('');
export const chunk = (delta, finish_reason = null) => ({ choices: [{ index: 0, delta, finish_reason }] });
export const candidate = (parts, finishReason) => ({
  candidates: [{ content: { role: 'model', parts }, finishReason }],
});
export const invocation = (inputBodyJson, outputBodyJson) => ({
  schemaType: 'ModelInvocationLog',
  input: { inputBodyJson },
  output: { outputBodyJson },
});
export const delta = (index, delta) => ({ type: 'content_block_delta', index, delta });
