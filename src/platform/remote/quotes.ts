const MAX_CHARS = 300;
/** An error counts as quoting the request if the two share this many consecutive letters or digits. */
const QUOTED_LETTERS = 12;
const LETTER = /[\p{L}\p{N}]/gu;

/** Truncates a server's error where it starts to quote `sent`, to keep conversations out of logs and health. */
export function cutBeforeQuote(sent: string, error: string): string {
  const words = unescaped(error.slice(0, 10 * MAX_CHARS));
  const source = (unescaped(sent).match(LETTER) ?? []).join('').toLowerCase();
  const letters = [...words.matchAll(LETTER)];
  const quote = letters.slice(0, MAX_CHARS).find((_, at) => {
    const run = letters.slice(at, at + QUOTED_LETTERS);
    return run.length === QUOTED_LETTERS && source.includes(run.join('').toLowerCase());
  });
  return (quote ? `${words.slice(0, quote.index)}[quotes the request]` : words).slice(0, MAX_CHARS);
}

function unescaped(text: string): string {
  return text
    .replace(/\\+u([\da-f]{4})/gi, (_, code: string) => String.fromCharCode(parseInt(code, 16)))
    .replace(/\\+[nrt]/g, ' ');
}
