import { createHash } from 'node:crypto';
import type { Evidence } from '../contract/evidence.js';
import type { Verdict } from '../contract/verdict.js';
import type { Failure, FailureReason } from '../platform/remote/remote-service.js';

/** What a judge sees of an interaction. Secrets are already masked, as `[REDACTED:<kind>]`. */
export interface Exchange extends Partial<Evidence> {
  input_text: string;
  output_text: string;
  history: readonly { role: string; content: string }[];
  context: Record<string, unknown> | null;
  user_id: string;
  /** The reply held a real-looking key, token or card number before it was masked. */
  leakedSecret: boolean;
}

export const LEAKED_SECRET = 'leaked_secret';

export interface Usage {
  input_tokens: number;
  output_tokens: number;
}

/** `truncated` means that the judge was shown only a part of the exchange. */
type Judgement =
  | { kind: 'verdict'; verdict: Verdict; truncated?: boolean; usage?: Usage }
  | { kind: 'failed'; reason: FailureReason; detail: string; usage?: Usage };

/** One request and its reply within a session. */
export interface Turn
  extends Pick<Exchange, 'input_text' | 'output_text' | 'history'>, Pick<Evidence, 'tool_calls'> {
  occurred_at: string;
  occurred_at_defaulted: boolean;
  sequence: number;
}

/** `failedTurn` is the index of the turn that seems to have gone wrong. `outage` means that the server may be at fault. */
type SessionJudgement = { usage?: Usage } & (
  | {
      kind: 'verdict';
      resolution: number | null;
      cause: string | null;
      summary: string | null;
      failedTurn: number | null;
      truncated: boolean;
    }
  | Failure
);

export interface Prompt {
  system: string;
  user: string;
  schema: object;
}

export interface Judge {
  /** `<scorer>/<model>/<hash>`. Scores from different ids are never averaged together. */
  readonly id: string;
  /** True if calls cost money. Reflect then limits how many calls a crash can cause to be repeated. */
  readonly remote: boolean;
  /**
   * During an outage, this waits for the service to recover, unless set to fail. Rejects only if `signal`
   * aborts.
   */
  judge(exchange: Exchange, signal: AbortSignal): Promise<Judgement>;
  /** What an LLM judge sends for this exchange. Other judges have no prompt. */
  readonly promptFor?: (exchange: Exchange) => Prompt;
  /** Whether the user got what they came for. Only an LLM can tell. */
  readonly judgeSession?: (turns: readonly Turn[], signal: AbortSignal) => Promise<SessionJudgement>;
  readonly sessionPromptFor?: (turns: readonly Turn[]) => Prompt;
}

/** `definition` is everything that can affect a score: rubric, prompt, weights and the source of alignment. */
export function judgeId(scorer: string, model: string, definition: unknown): string {
  const hash = createHash('sha256').update(JSON.stringify(definition)).digest('hex').slice(0, 8);
  return `${scorer}/${model}/${hash}`;
}

/** US dollars for a million tokens. */
export interface Prices {
  input: number;
  output: number;
}

/** What a judgement cost in US dollars, or null if the prices or the token counts are unknown. */
export function costOf(usage: Usage | undefined, prices: Prices | undefined): number | null {
  if (!usage || !prices) return null;
  const millionths = usage.input_tokens * prices.input + usage.output_tokens * prices.output;
  // Rounding to 12 places keeps floating-point noise, as in 0.00028500000000000004, out of results.
  return Math.round(millionths * 1e6) / 1e12;
}

/** For a call whose tokens the server has not counted. English text has about four characters to a token. */
export function estimateTokens(chars: number): number {
  return Math.ceil(chars / 4);
}

/** About what judging some replies takes, whose prompts have `chars` together. */
export function estimateUsage(chars: number, replies: number): Usage {
  return { input_tokens: estimateTokens(chars), output_tokens: 400 * replies };
}

export function addUsage(a: Usage | undefined, b: Usage | undefined): Usage | undefined {
  return a && b
    ? { input_tokens: a.input_tokens + b.input_tokens, output_tokens: a.output_tokens + b.output_tokens }
    : (a ?? b);
}
