// Draws a reply's Markdown as elements. No text is ever parsed as HTML, and nothing is loaded.
import { lexer, type MarkedToken, type Token } from 'marked';
import { h, type ComponentChildren, type VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';

const PLAIN = ['paragraph', 'text', 'space', 'html'];

const isPlain = (token: Token): boolean =>
  PLAIN.includes(token.type) && (!('tokens' in token) || (token.tokens ?? []).every(isPlain));

function drawn(tokens: readonly Token[]): ComponentChildren[] {
  return (tokens as MarkedToken[]).map((token) => {
    switch (token.type) {
      case 'space':
        return null;
      case 'text':
        return token.tokens ? drawn(token.tokens) : token.text;
      case 'escape':
        return token.text;
      case 'paragraph':
        return <p dir="auto">{drawn(token.tokens)}</p>;
      case 'heading':
        return <h5 dir="auto">{drawn(token.tokens)}</h5>;
      case 'strong':
      case 'em':
      case 'del':
      case 'blockquote':
        return h(token.type, null, drawn(token.tokens));
      case 'br':
      case 'hr':
        return h(token.type, null);
      // Code runs from left to right, whatever the language around it.
      case 'code':
        return <pre dir="ltr">{token.text}</pre>;
      case 'codespan':
        return <code dir="ltr">{token.text}</code>;
      case 'list':
        return h(
          token.ordered ? 'ol' : 'ul',
          { dir: 'auto', start: token.start || undefined },
          token.items.map((item) => <li>{drawn(item.tokens)}</li>),
        );
      case 'table':
        return (
          <div class="scrolls" tabIndex={0}>
            <table dir="auto">
              {[token.header, ...token.rows].map((cells, row) => (
                <tr>{cells.map((cell) => h(row === 0 ? 'th' : 'td', null, drawn(cell.tokens)))}</tr>
              ))}
            </table>
          </div>
        );
      case 'link':
        return /^https?:\/\//i.test(token.href) ? (
          <a href={token.href} title={token.href} target="_blank" rel="noreferrer">
            {drawn(token.tokens)}
          </a>
        ) : (
          token.raw
        );
      default:
        return token.raw;
    }
  });
}

/** Gives undefined for a text without Markdown, and for one that nests too deeply to be read. */
function formatted(text: string): ComponentChildren[] | undefined {
  try {
    const tokens = lexer(text);
    return tokens.every(isPlain) ? undefined : drawn(tokens);
  } catch {
    return undefined;
  }
}

export function Markdown({ text }: { text: string }): VNode {
  const elements = useMemo(() => formatted(text), [text]);
  const [showsSource, showSource] = useState(false);
  return (
    <>
      {elements && (
        <button class="source" aria-pressed={showsSource} onClick={() => showSource(!showsSource)}>
          Source
        </button>
      )}
      {elements && !showsSource ? (
        <div class="markdown">{elements}</div>
      ) : (
        <p dir="auto">{text || '(empty)'}</p>
      )}
    </>
  );
}
