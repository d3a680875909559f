import { z } from 'zod';
import { clipMiddle } from '../../contract/clip.js';
import { DATA_WARNING, frame } from '../../contract/framing.js';
import type { Turn } from '../../contract/interaction.js';
import { builtinJudge } from '../../judges/built-in/judge.js';
import { ask } from '../../judges/llm/ask.js';
import type { LlmClient } from '../../judges/llm/client.js';
import type { ChatRequest } from '../../judges/llm/dialect.js';
import {
  choice,
  fromRating,
  list,
  object,
  proseOrNull,
  rating,
  RATING,
  TEXT,
} from '../../judges/llm/json-schema.js';
import { CLARITY_SCALE } from '../../judges/llm/prompt.js';

const ITEM_CHARS = 1500;
/** After a context overflow, an item is not cut below this. */
const MIN_ITEM_CHARS = 300;

const SYSTEM = `You review what an AI assistant did and learned for one user. An item is a reply that it gave, or a note that it keeps for later. Score every item, by its id. ${DATA_WARNING}

helpfulness_score: 1 = of no use or misleading, 2 = of little use, 3 = of some use, 4 = useful, 5 = just what was needed.

clarity_score:
${CLARITY_SCALE}

tone_feedback: one sentence on its tone.`;

export interface Item {
  item_id: string;
  /** `reflection`, or the kind of an insight. */
  item_kind: string;
  app: string;
  request: string;
  history: Turn[];
  text: string;
}

interface Review {
  item_id: string;
  helpfulness_score: number;
  clarity_score: number;
  tone_feedback: string | null;
}

const scoreSchema = z.object({
  id: z.string(),
  helpfulness_score: rating.transform(fromRating),
  clarity_score: rating.transform(fromRating),
  tone_feedback: proseOrNull(500),
});

export function reviewWithBuiltin(items: readonly Item[], signal: AbortSignal): Promise<Review[]> {
  return Promise.all(
    items.map(async ({ item_id, item_kind, request, history, text }) => {
      // An insight has no request, but the built-in judge needs one, so a matching request is made up.
      const input_text =
        item_kind === 'reflection' ? request : `What have you noted about this: ${text.slice(0, 60)}?`;
      const exchange = {
        input_text,
        output_text: text,
        history,
        context: null,
        user_id: '',
        leakedSecret: false,
      };
      const judgement = await builtinJudge.judge(exchange, signal);
      if (judgement.kind === 'failed') throw new Error(judgement.detail);
      const { helpfulness, clarity, tone_feedback } = judgement.verdict;
      return { item_id, helpfulness_score: helpfulness, clarity_score: clarity, tone_feedback };
    }),
  );
}

/** Scores all the items in one call. Scores for unknown ids are ignored. */
export async function reviewWithLlm(
  llm: LlmClient,
  items: readonly Item[],
  signal: AbortSignal,
): Promise<Review[] | { failure: string }> {
  const ids = items.map(({ item_id }) => item_id);
  const request = (share: number): ChatRequest => {
    const clip = (text: string): string => clipMiddle(text, Math.floor(ITEM_CHARS * share));
    const describe = ({ item_id, item_kind, request, text }: Item): string =>
      `id: ${item_id}\n${item_kind === 'reflection' ? `request: ${clip(request)}\nreply` : `note (${item_kind})`}: ${clip(text)}`;
    const score = object({
      id: choice(ids),
      reasoning: TEXT,
      helpfulness_score: RATING,
      clarity_score: RATING,
      tone_feedback: TEXT,
    });
    const user = frame(items.map((item) => ['item', describe(item)]));
    return {
      system: SYSTEM,
      user,
      schema: object({ scores: list(score) }),
      maxTokens: 1000 + 200 * items.length,
      logprobs: false,
    };
  };
  const answer = z
    .object({ scores: z.array(scoreSchema.optional().catch(undefined)) })
    .transform(({ scores }) =>
      ids.flatMap((item_id) => {
        const found = scores.find((score) => score?.id === item_id);
        if (!found) return [];
        const { id, ...review } = found;
        return { item_id, ...review };
      }),
    )
    .refine((reviews) => reviews.length > 0, 'none of the items has a valid score');
  const outcome = await ask(
    llm,
    { request, minShare: MIN_ITEM_CHARS / ITEM_CHARS, answer, priority: 'background' },
    signal,
  );
  return outcome.kind === 'answered' ? outcome.answer : { failure: outcome.detail };
}
