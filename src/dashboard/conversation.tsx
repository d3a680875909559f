import type { ComponentChildren, VNode } from 'preact';
import type { Shown } from '../queries/views/responses.js';
import { Markdown } from './markdown.js';
import { Badge } from './parts.js';

function Message({ role, text, kind = role }: { role: string; text: string; kind?: string }): VNode {
  return (
    <div class="message" data-kind={kind}>
      <h4>{role}</h4>
      {kind === 'reply' || kind === 'assistant' ? (
        <Markdown text={text} />
      ) : (
        <p dir="auto">{text || '(empty)'}</p>
      )}
    </div>
  );
}

function Folded({
  title,
  open,
  children,
}: {
  title: ComponentChildren;
  open: boolean;
  children: ComponentChildren;
}): VNode {
  return (
    <details class="evidence" open={open}>
      <summary>{title}</summary>
      {children}
    </details>
  );
}

function describeTruncation({
  input_text,
  output_text,
  history,
  context,
  documents,
  tool_calls,
}: Shown): string {
  const parts = {
    request: input_text,
    reply: output_text,
    history,
    context,
    documents,
    'tool calls': tool_calls,
  };
  const cut = Object.entries(parts).flatMap(([name, part]) =>
    JSON.stringify(part).includes('middle left out for length') ? `the ${name}` : [],
  );
  return cut.length > 0
    ? `The store left out the middle of ${new Intl.ListFormat('en-GB').format(cut)}, for length. The judge had its own limit, and may have seen more or less.`
    : 'This was too long. The judge saw only a part of it, or the store left out its earliest turns or last documents.';
}

interface Props {
  exchange: Shown;
  /** Whether the evidence and the history are shown at first. */
  unfolded: boolean;
  withHistory?: boolean;
}

/** Everything that the assistant had before it, and then its reply. */
export function Conversation({ exchange, unfolded, withHistory = unfolded }: Props): VNode {
  const { history, context, documents, tool_calls, input_text, output_text, truncated } = exchange;
  if (input_text === null) return <p class="quiet">The text of this conversation is not kept.</p>;
  // A log's tool calls and their results stand at the end of the history too, but came after the request.
  const toolsFrom =
    history.findLastIndex(({ role, content }) => role !== 'tool' && !content.includes('[tool call]')) + 1;
  const [earlier, steps] = [history.slice(0, toolsFrom), history.slice(toolsFrom)];
  const otherCalls = tool_calls.filter(
    ({ name, arguments: given, failed }) =>
      failed || !steps.some(({ content }) => content.includes(`${name}(${given})`)),
  );
  return (
    <div class="conversation">
      {truncated && <p class="note">{describeTruncation(exchange)}</p>}
      {context && (
        <Folded title="Context" open={unfolded}>
          <pre dir="auto">{JSON.stringify(context, null, 2)}</pre>
        </Folded>
      )}
      {earlier.length > 0 && (
        <Folded title={`History that came with the request (${earlier.length})`} open={withHistory}>
          {earlier.map(({ role, content }) => (
            <Message role={role} text={content} />
          ))}
        </Folded>
      )}
      <Message role="Request" kind="user" text={input_text} />
      {documents.map(({ id, text }) => (
        <Folded
          title={
            <>
              Document <bdi>{id}</bdi>
            </>
          }
          open={unfolded}
        >
          <p dir="auto">{text}</p>
        </Folded>
      ))}
      {steps.map(({ role, content }) => (
        <Message
          role={role === 'tool' ? "The tool's result" : 'Before the reply'}
          kind="step"
          text={content}
        />
      ))}
      {otherCalls.map(({ name, arguments: given, result, failed }) => (
        <Folded
          title={
            <>
              Tool call <bdi>{name}</bdi> {failed && <Badge tone="bad">failed</Badge>}
            </>
          }
          open={unfolded}
        >
          <pre dir="auto">{given}</pre>
          <pre dir="auto">{result ?? 'The log has no result.'}</pre>
        </Folded>
      ))}
      <Message role="Reply" kind="reply" text={output_text ?? ''} />
    </div>
  );
}
