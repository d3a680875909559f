// Lays out conversations, verdicts and prompts for a terminal.
import type { ToolCall } from '../contract/evidence.js';
import type { SessionVerdict } from '../contract/session.js';
import type { Prompt } from '../judges/judge.js';
import type { Shown } from '../pipeline/feedback/queue.js';
import { beforeRequest } from '../pipeline/ingest/messages/tool-calls.js';
import { fixed, printable, quoted } from './terminal.js';

/** Lays out everything that the assistant had before it, and then its reply under `title`. */
export function describeConversation(
  { history, context, documents, tool_calls, input_text, output_text, truncated }: Shown,
  title: string,
): string {
  const part = (name: string, text: string): string => `${printable(name)}\n${quoted(text)}`;
  // Tool calls and their results stand at the end of the history, but came after the request.
  const toolsFrom = beforeRequest(history).length;
  const turns = history.map(({ role, content }) => part(role, content));
  const isInSteps = ({ name, arguments: given }: ToolCall): boolean =>
    history.slice(toolsFrom).some(({ content }) => content.includes(`${name}(${given})`));
  const calls = tool_calls
    .filter((call) => !isInSteps(call))
    .map((call) =>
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
    ...turns.slice(toolsFrom),
    ...calls,
    part(title, output_text || '(empty)'),
    ...(truncated ? ['Some of this conversation was left out for length.'] : []),
  ].join('\n\n');
}

export function describeSessionVerdict({
  resolution,
  cause,
  signals,
  summary,
  failed_event_id,
  reason,
}: Omit<SessionVerdict, 'schema_version'>): string {
  return printable(
    [
      reason ? `The judge failed (${reason}).` : `Resolution: ${fixed(resolution, 2) ?? 'not known'}.`,
      cause && `Cause: ${cause}${failed_event_id === null ? '' : `, probably at ${failed_event_id}`}.`,
      signals.length > 0 && `Signals: ${signals.join(', ')}.`,
      summary,
    ]
      .filter(Boolean)
      .join(' '),
  );
}

export function describeInstructions({ system, schema }: Prompt): string {
  return `The system prompt:\n${quoted(system)}\n\nThe answer's schema:\n${quoted(JSON.stringify(schema))}\n`;
}
