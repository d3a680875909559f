import type { ToolCall } from '../../../contract/evidence.js';
import type { Turn } from '../../../contract/interaction.js';
import { InvalidEvent } from '../../../contract/json.js';
import type { Message, Reading } from './read.js';
import { pairToolCalls } from './tool-calls.js';

/** What gateways and instrumentations write in place of text when they are told not to log it. */
const HIDDEN = ['__REDACTED__', 'redacted-by-litellm'];

export interface Conversation {
  input_text: string;
  output_text: string;
  history: Turn[];
  tool_calls: ToolCall[];
}

/** The last message is the reply, the last user message is the request, and the rest are history. */
export function conversationOf(messages: readonly Message[], path: string): Conversation {
  const reply = messages.at(-1);
  if (reply?.role !== 'assistant') throw new InvalidEvent(`${path}: does not end with the assistant's reply`);
  const request = messages.findLast(({ role }) => role === 'user');
  if (!request) throw new InvalidEvent(`${path}: holds no message from the user`);
  if (reply.thinks && reply.content.trim() === '')
    throw new InvalidEvent(`${path}: the model's last message holds only thinking, and no reply`);
  const hidden = HIDDEN.find((text) => [request.content, reply.content].includes(text));
  if (hidden) throw new InvalidEvent(`the content is hidden (${hidden}), so there is nothing to judge`);
  const history = messages
    .filter((message) => message !== reply && message !== request)
    .map(({ role, content }) => ({ role, content }));
  const tool_calls = pairToolCalls(messages.slice(messages.indexOf(request) + 1, -1));
  return { input_text: request.content, output_text: reply.content, history, tool_calls };
}

/**
 * Makes one reply of what a model wrote in one call. If it used tools on the way, those steps stay as turns of
 * their own, and the reply is what came after them.
 */
export function withOneReply(written: readonly Message[], path: string, { literal }: Reading): Message[] {
  const isStep = ({ role, calls }: Message): boolean => role === 'tool' || calls.length > 0;
  const shown = literal ? written : written.filter((message) => message.content !== '' || isStep(message));
  const steps = literal ? [] : shown.slice(0, shown.findLastIndex(isStep) + 1);
  const replies = shown.slice(steps.length).filter(({ role }) => role === 'assistant');
  if (replies.length === 0 && steps.length > 0) return steps;
  if (written.length === 0 && !literal) throw new InvalidEvent(`${path}: holds no reply`);
  const content = replies.map((reply) => reply.content).join('\n');
  return [...steps, { role: 'assistant', content, calls: [], thinks: written.some(({ thinks }) => thinks) }];
}
