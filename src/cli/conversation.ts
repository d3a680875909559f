import type { QueuedReply } from '../pipeline/feedback/queue.js';
import { printable, quoted } from './terminal.js';

/** Lays out everything that the assistant had before it, and then its reply. */
export function describeConversation({
  history,
  context,
  documents,
  tool_calls,
  input_text,
  output_text,
  truncated,
}: QueuedReply): string {
  const part = (title: string, text: string): string => `${printable(title)}\n${quoted(text)}`;
  // Tool calls and their results stand at the end of the history, but came after the request.
  const toolsFrom =
    history.findLastIndex(({ role, content }) => role !== 'tool' && !content.includes('[tool call]')) + 1;
  const turns = history.map(({ role, content }) => part(role, content));
  const calls = tool_calls.map((call) =>
    part(
      `tool ${call.name}${call.failed ? ', which failed' : ''}`,
      `${call.arguments}\n${call.result ?? ''}`,
    ),
  );
  return [
    ...(context ? [part('context', JSON.stringify(context, null, 2))] : []),
    ...turns.slice(0, toolsFrom),
    part('user', input_text ?? ''),
    ...documents.map(({ id, text }) => part(`document ${id ?? ''}`, text)),
    ...(toolsFrom < turns.length ? turns.slice(toolsFrom) : calls),
    part('THE REPLY TO RATE', output_text || '(empty)'),
    ...(truncated ? ['Some of this conversation was left out for length.'] : []),
  ].join('\n\n');
}
