import { isJsonObject } from '../../contract/json.js';
import { cutBeforeQuote, RemoteError, statusError } from '../../platform/remote/remote-error.js';
import type { ErrorAnswer } from './endpoint.js';

const OVERFLOW =
  /context[_ ](length|size|window)|maximum context|prompt is too long|too many (input )?tokens|request too large|input.{0,30}too (long|large)|input token count.{0,30}exceeds|max_model_len/i;
/** OpenAI's 429 for a request that is larger than a whole minute's allowance. Waiting would not help. */
const LARGER_THAN_RATE_LIMIT = /request too large/i;
/** Bedrock's words for a rate limit. A gateway may pass them on under another status. */
const BEDROCK_RATE_LIMIT = /ThrottlingException|too many tokens.{0,20}please wait/i;
/** Gemini says "You exceeded your current quota" for a limit per minute too, and puts the wait in the body. */
const GEMINI_RATE_LIMIT = /RESOURCE_EXHAUSTED/;
const GEMINI_WAIT_SECONDS = /"retryDelay":"([\d.]+)s"/;
const FILTERED = /content[_ ](filter|policy|management)|responsibleai|flagged|moderation|invalid_prompt/i;
const NO_QUOTA =
  /insufficient[_ ](quota|credit|balance|fund)|exceeded your current quota|credit balance|billing[_ ](hard|not)/i;
/** Groq's code. */
const INVALID_ANSWER = /json_validate_failed/;
const WRONG_KEY_OR_MODEL =
  /api[_ ]key|model_not_found|invalid[_ ]model|unknown[_ ]model|model.{0,80}(not found|does not exist)/i;

interface ServerError {
  fault: RemoteError;
  /** The conversation did not fit the model's context. */
  overflow: boolean;
  /** The server would not pass on an answer that was cut off, or did not follow the schema. */
  invalidAnswer?: true;
  /** The server's error text, if it might be about an unsupported parameter. */
  refusal?: string;
}

/**
 * Classifies an error by its status and its text, because servers use statuses inconsistently. The message
 * never includes `secret` or the `sent` text.
 */
export function classifyError(
  { status, headers, error }: ErrorAnswer,
  secret: string | undefined,
  sent: string,
): ServerError {
  const message = messageIn(error);
  const words = typeof error === 'string' ? message : `${message} ${JSON.stringify(error ?? '')}`;
  const shown = message.replace(/\bsk-[\w*.-]+/g, '[key]');
  const fault = statusError(
    status,
    cutBeforeQuote(sent, secret ? shown.replaceAll(secret, '[key]') : shown),
    headers,
  );
  const as = (kind: RemoteError['kind']): ServerError => ({
    fault: new RemoteError(kind, fault.message),
    overflow: false,
  });

  // This error quotes the model's answer, whose words must not be taken for the server's.
  if (status === 400 && INVALID_ANSWER.test(words)) return { ...as('refused'), invalidAnswer: true };
  if (fault.kind === 'throttled' || BEDROCK_RATE_LIMIT.test(words)) {
    if (LARGER_THAN_RATE_LIMIT.test(words)) return { ...as('refused'), overflow: true };
    if (NO_QUOTA.test(words) && !GEMINI_RATE_LIMIT.test(words)) return as('outage');
    const [, seconds] = GEMINI_WAIT_SECONDS.exec(words) ?? [];
    const waitMs = fault.retryAfterMs ?? (Number(seconds) * 1000 || undefined);
    return { fault: new RemoteError('throttled', fault.message, waitMs), overflow: false };
  }
  if (status === 413 || OVERFLOW.test(words)) return { ...as('refused'), overflow: true };
  if (status >= 500) return { fault, overflow: false };
  if (NO_QUOTA.test(words)) return as('outage');
  if (FILTERED.test(words)) return as('filtered');
  return { ...(WRONG_KEY_OR_MODEL.test(words) ? as('outage') : { fault, overflow: false }), refusal: words };
}

function messageIn(error: unknown): string {
  const message = isJsonObject(error) && error.message ? error.message : error;
  if (!message) return 'the response has no body';
  return typeof message === 'string' ? message : JSON.stringify(message);
}
