// Reads a chat completion, as OpenAI-compatible servers really send it.
import { z } from 'zod';
import { isJsonObject } from '../../contract/json.js';
import { RemoteError } from '../../platform/remote/remote-error.js';
import type { Usage } from '../judge.js';

/** There are five alternatives for every token, so only those of a rating are validated, when they are read. */
export type Tokens = { token: string; top_logprobs?: unknown }[];
const tokensSchema = z.custom<Tokens>(
  (tokens) =>
    Array.isArray(tokens) && tokens.every((one) => isJsonObject(one) && typeof one.token === 'string'),
);

const textOrParts = z.union([
  z.string(),
  z.array(z.object({ type: z.string(), text: z.string().optional() })),
]);
const thinking = z.string().optional().catch(undefined);
const count = z.int().min(0).optional().catch(undefined);
const completionSchema = z.object({
  choices: z.tuple(
    [
      z.object({
        finish_reason: z.string().nullish(),
        message: z
          .object({
            content: textOrParts.nullish(),
            refusal: z.string().nullish(),
            reasoning_content: thinking,
            reasoning: thinking,
          })
          .nullish(),
        logprobs: z.object({ content: tokensSchema }).optional().catch(undefined),
      }),
    ],
    z.unknown(),
  ),
  usage: z
    .object({
      prompt_tokens: z.int().min(0),
      completion_tokens: z.int().min(0),
      total_tokens: count,
      cache_read_input_tokens: count,
      prompt_tokens_details: z.object({ cached_tokens: count }).optional().catch(undefined),
    })
    .optional()
    .catch(undefined),
});

export type Reply = { usage?: Usage | undefined } & (
  | { kind: 'text'; text: string; tokens?: Tokens | undefined; hitTokenLimit: boolean }
  | { kind: 'declined'; detail: string }
  /** `shareThatFits` is an estimate for the request's `user` text, from a server that shortened it in silence. */
  | { kind: 'overflow'; detail: string; shareThatFits?: number }
);

export function readCompletion(completion: unknown): Reply {
  const { data } = completionSchema.safeParse(completion);
  if (!data) throw new RemoteError('transient', 'its answer is not a chat completion. Check JUDGE_URL.');
  const [{ message, finish_reason, logprobs }] = data.choices;
  const usage = data.usage && usageOf(data.usage);
  // The refusal's text is left out, because it may describe the conversation.
  if (message?.refusal) return { kind: 'declined', detail: 'The judge declined to answer', usage };
  if (finish_reason === 'content_filter')
    return { kind: 'declined', detail: "A content filter stopped the judge's answer", usage };

  const content = message?.content ?? '';
  const answer =
    typeof content === 'string'
      ? content
      : content.map((part) => (part.type === 'text' ? part.text : '')).join('');
  const hitTokenLimit = finish_reason === 'length';
  // With a JSON schema, some servers take the whole answer for thinking. A draft amid thoughts is not an answer.
  const thought = (message?.reasoning_content ?? message?.reasoning ?? '').trim();
  const isMisplaced =
    answer.trim() === '' && !hitTokenLimit && thought.startsWith('{') && thought.endsWith('}');
  return {
    kind: 'text',
    text: isMisplaced ? thought : answer,
    tokens: logprobs?.content,
    hitTokenLimit,
    usage,
  };
}

/** Some servers count cached tokens, or thinking, only in the total. Both are billed. */
function usageOf(usage: NonNullable<z.infer<typeof completionSchema>['usage']>): Usage {
  const { prompt_tokens, completion_tokens, total_tokens = 0 } = usage;
  const uncounted = Math.max(0, total_tokens - prompt_tokens - completion_tokens);
  const cached = usage.cache_read_input_tokens ?? usage.prompt_tokens_details?.cached_tokens ?? 0;
  const uncountedInput = cached > prompt_tokens || cached === uncounted ? Math.min(cached, uncounted) : 0;
  return {
    input_tokens: prompt_tokens + uncountedInput,
    output_tokens: completion_tokens + uncounted - uncountedInput,
  };
}
