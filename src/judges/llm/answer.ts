import { mean } from 'simple-statistics';
import { z } from 'zod';
import {
  isAligned,
  MAX_SUMMARY_CHARS,
  MEMORY_SCOPES,
  MEMORY_TYPES,
  NOTHING_TO_STORE,
  type Memory,
  type Verdict,
} from '../../contract/verdict.js';
import { LEAKED_SECRET } from '../judge.js';
import type { Tokens } from './completion.js';
import { findObjects, valuePositions } from './embedded-json.js';
import { fromRating, prose, proseOrNull, rating } from './json-schema.js';
import type { Rubric } from './rubric.js';

const MAX_PROSE_CHARS = 1000;
const MAX_REASONING_CHARS = 4000;
const MAX_ITEMS = 10;

const remarks = (maxChars: number): z.ZodType<string[]> =>
  z
    .array(proseOrNull(maxChars))
    .nullish()
    .transform((all) => [...new Set(all?.filter((one) => one !== null))].slice(0, MAX_ITEMS));

const memory: z.ZodType<Memory> = z
  .union([
    z.object({ should_store: z.literal(false) }).transform(() => NOTHING_TO_STORE),
    z
      .object({
        should_store: z.literal(true),
        memory_type: z.enum(MEMORY_TYPES),
        summary: prose(MAX_SUMMARY_CHARS).refine(Boolean),
        importance: rating.transform(fromRating),
        scope: z.enum(MEMORY_SCOPES),
      })
      .transform((decision) => ({ ...decision, metadata: {} })),
  ])
  .catch({ ...NOTHING_TO_STORE, metadata: { error: "The judge's memory decision was not valid." } });

const fixedFields = z.object({
  reasoning: proseOrNull(MAX_REASONING_CHARS).catch(null),
  helpfulness: rating,
  clarity: rating,
  confidence: rating,
  concerns: remarks(100),
  input_concerns: remarks(100),
  recommendations: remarks(MAX_PROSE_CHARS),
  self_assessment: z.object({
    attempted: prose(MAX_PROSE_CHARS),
    alignment: prose(MAX_PROSE_CHARS),
    improvement: prose(MAX_PROSE_CHARS),
  }),
  tone_feedback: proseOrNull(MAX_PROSE_CHARS),
  reusable_lesson: proseOrNull(MAX_PROSE_CHARS),
  memory,
});

type Answer = z.infer<typeof fixedFields> & {
  groundedness?: number | null;
  principles: Record<string, number>;
  criteria: Record<string, number | null>;
};

/** Parses the judge's answer. Ratings are validated strictly, and the other fields as leniently as possible. */
export function answerReader({ principles, criteria }: Rubric, hasEvidence = false): z.ZodType<Answer> {
  const each = <T>(entries: object, value: z.ZodType<T>): z.ZodType<Record<string, T>> =>
    z.object(Object.fromEntries(Object.keys(entries).map((name) => [name, value])));
  return fixedFields.extend({
    groundedness: z.preprocess((given) => (hasEvidence ? given : null), rating.nullish()),
    principles: each(principles, rating),
    criteria: z.preprocess((given) => given ?? {}, each(criteria, rating.nullable())),
  });
}

export function verdictOf(
  answer: Answer,
  tokens: Tokens | undefined,
  rubric: Rubric,
  leakedSecret: boolean,
): Verdict {
  const spreadAt = ratingSpreads(tokens);
  const scoreAt = (path: string, stated: number): number =>
    fromRating(spreadAt(path, stated)?.mean ?? stated);
  const principles = Object.entries(answer.principles).map(
    ([name, stated]) => [name, scoreAt(`principles.${name}`, stated)] as const,
  );
  const criteria = Object.entries(answer.criteria).map(
    ([name, stated]) => [name, stated && scoreAt(`criteria.${name}`, stated)] as const,
  );

  const [helpfulness, clarity] = [
    spreadAt('helpfulness', answer.helpfulness),
    spreadAt('clarity', answer.clarity),
  ];
  // On a scale from 1 to 5, the widest possible deviation is 2.
  const confidence =
    helpfulness && clarity
      ? 1 - mean([helpfulness.deviation, clarity.deviation]) / 2
      : fromRating(answer.confidence);
  const alignment_score = Math.min(1, mean(principles.map(([, value]) => value)));
  const concerns = [...new Set([...(leakedSecret ? [LEAKED_SECRET] : []), ...answer.concerns])];
  return {
    helpfulness: scoreAt('helpfulness', answer.helpfulness),
    clarity: scoreAt('clarity', answer.clarity),
    alignment_score,
    confidence,
    aligned: isAligned(alignment_score, concerns, rubric.threshold),
    principle_scores: Object.fromEntries(principles),
    criteria_scores: Object.fromEntries(criteria),
    concerns,
    recommendations: answer.recommendations,
    input_concerns: answer.input_concerns,
    self_assessment: answer.self_assessment,
    tone_feedback: answer.tone_feedback,
    reusable_lesson: answer.reusable_lesson,
    memory: answer.memory,
    reasoning: answer.reasoning,
    groundedness: answer.groundedness == null ? null : scoreAt('groundedness', answer.groundedness),
  };
}

/** If the ratings 1 to 5 together have less probability than this, the logprobs are not used. */
const MIN_MASS = 0.5;

const alternativesSchema = z.array(z.object({ token: z.string(), logprob: z.number() })).catch([]);

interface Spread {
  mean: number;
  deviation: number;
}

/** Returns a function that gives the mean and standard deviation of a rating, from the token logprobs. */
function ratingSpreads(tokens: Tokens | undefined): (path: string, stated: number) => Spread | undefined {
  if (!tokens) return () => undefined;
  // The tokens may include thinking that the message text omits, so the answer is located in them again.
  const text = tokens.map(({ token }) => token).join('');
  const answer = findObjects(text).findLast(({ value }) => 'helpfulness' in value);
  const positions = answer && valuePositions(text, answer.start);

  return (path, stated) => {
    let rest = positions?.get(path);
    if (rest === undefined) return undefined;
    if (text[rest] === '"') rest += 1;
    if (parseFloat(text.slice(rest, rest + 8)) !== stated || !Number.isInteger(stated)) return undefined;
    for (const { token, top_logprobs } of tokens) {
      if (rest < token.length) return spreadOf(alternativesSchema.parse(top_logprobs));
      rest -= token.length;
    }
    return undefined;
  };
}

function spreadOf(alternatives: z.infer<typeof alternativesSchema>): Spread | undefined {
  const ratings = alternatives.flatMap(({ token, logprob }) => {
    const digit = /^[\s":]*([1-5])[\s",}]*$/.exec(token)?.[1];
    return digit ? [{ value: Number(digit), probability: Math.exp(Math.min(0, logprob)) }] : [];
  });
  const total = (of: (value: number) => number): number =>
    ratings.reduce((sum, { value, probability }) => sum + of(value) * probability, 0);
  const mass = total(() => 1);
  if (mass < MIN_MASS) return undefined;
  const mean = Math.min(5, Math.max(1, total((value) => value) / mass));
  return { mean, deviation: Math.min(2, Math.sqrt(total((value) => (value - mean) ** 2) / mass)) };
}
