import { randomUUID } from 'node:crypto';
import type { ChatRequest } from './dialect.js';

/** No server's context is smaller. */
const MIN_TOKENS = 1020;
/** Two counts are the same if they differ by less than this share. */
const TOLERANCE = 0.01;
/** A little less than English has, so that text which is cut by this figure fits. */
const CHARS_PER_TOKEN = 3.5;

/** Sends a request, and gives the number of its tokens that the server counted, if it did. It is NaN if the call failed. */
type Count = (request: ChatRequest) => Promise<number | undefined>;

/**
 * Notices a server that drops what overflows its context and answers as if it had read all, as Ollama does.
 *
 * The only sign is the count of prompt tokens, which stops at the server's limit. A count can also be low because a
 * gateway leaves out cached tokens. So a suspicious count is tested, by sending the text twice over in one request.
 * It is the limit only if the count does not change then, and does change for a very short request.
 */
export class ContextLimit {
  #limit: number | undefined;
  /** Ranges of counts that tests have shown not to be the limit. */
  readonly #cleared: [from: number, until: number][] = [];
  #testing: Promise<unknown> = Promise.resolve();

  /** If the server shortened this request, returns the share of its `user` text that should fit. */
  async shareThatFits(request: ChatRequest, tokens: number, count: Count): Promise<number | undefined> {
    if (!this.#isKnown(tokens) && isSuspicious(request, tokens)) {
      // One test runs at a time, because its outcome usually settles the counts that wait behind it.
      const test = this.#testing.then(() =>
        this.#isKnown(tokens) ? undefined : this.#test(request, tokens, count),
      );
      this.#testing = test.catch(() => undefined);
      await test;
    }
    if (!isSame(tokens, this.#limit)) return undefined;
    const fixedChars = request.system.length + JSON.stringify(request.schema).length;
    return Math.max(0, (tokens * CHARS_PER_TOKEN - fixedChars) / request.user.length);
  }

  #isKnown(tokens: number): boolean {
    return (
      isSame(tokens, this.#limit) || this.#cleared.some(([from, until]) => tokens >= from && tokens < until)
    );
  }

  async #test(request: ChatRequest, tokens: number, count: Count): Promise<void> {
    const brief = { ...request, maxTokens: 16, logprobs: false };
    // The random start keeps the text out of any cache.
    const doubled = await count({ ...brief, user: `${randomUUID()}\n${request.user}\n${request.user}` });
    if (Number.isNaN(doubled)) return;
    if (!isSame(tokens, doubled)) {
      this.#cleared.push([
        tokens * (1 - TOLERANCE),
        Math.max(tokens * (1 + TOLERANCE), 0.9 * (doubled ?? 2 * tokens)),
      ]);
    } else if (
      isSame(tokens, await count({ ...brief, system: 'Answer briefly.', schema: {}, user: 'Hello' }))
    ) {
      this.#cleared.push([0, Infinity]);
    } else this.#limit = tokens;
  }
}

function isSame(tokens: number, other: number | undefined): boolean {
  return other !== undefined && Math.abs(tokens - other) <= TOLERANCE * other;
}

/** A context is usually a power of two. And whatever its size, a whole text has at least one token for each word. */
function isSuspicious({ system, user }: ChatRequest, tokens: number): boolean {
  if (tokens < MIN_TOKENS) return false;
  if (isSame(tokens, 2 ** Math.round(Math.log2(tokens)))) return true;
  return tokens < (system.length + user.length) / 4 && tokens < `${system} ${user}`.split(/\s+/).length;
}
