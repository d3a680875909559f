const MAX_CHARS = 300;
/** This many letters in a row that were also in the request are taken for a quotation. */
const QUOTED_LETTERS = 12;
const LETTER = /[\p{L}\p{N}]/gu;

/** A server's error can repeat the conversation, and goes to logs and health. So it is cut where it starts to quote `sent`. */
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
