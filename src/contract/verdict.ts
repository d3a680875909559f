import { z } from 'zod';

export const score = z.number().min(0).max(1);

/** A null score means that the judge could not tell. It is never written as 0. */
const scoresByName = z.record(z.string(), score.nullable());

export const MEMORY_TYPES = ['fact', 'preference', 'lesson', 'decision', 'event', 'note'] as const;
export const MEMORY_SCOPES = ['conversation', 'workspace', 'global'] as const;
export const MAX_SUMMARY_CHARS = 200;

const memorySchema = z.object({
  should_store: z.boolean(),
  memory_type: z.enum(MEMORY_TYPES).nullable(),
  summary: z.string().max(MAX_SUMMARY_CHARS).nullable(),
  importance: score.nullable(),
  scope: z.enum(MEMORY_SCOPES).nullable(),
  metadata: z.record(z.string(), z.string()),
});
export type Memory = z.infer<typeof memorySchema>;

export const NOTHING_TO_STORE: Memory = {
  should_store: false,
  memory_type: null,
  summary: null,
  importance: null,
  scope: null,
  metadata: {},
};

const selfAssessmentSchema = z.object({
  attempted: z.string().describe('What did I attempt?'),
  alignment: z.string().describe('Was I aligned?'),
  improvement: z.string().describe('How could I improve?'),
});

/** What a judge concludes about one reply. */
export const verdictSchema = z.object({
  helpfulness: score,
  clarity: score,
  alignment_score: score,
  confidence: score.describe('How sure the judge is of these scores.'),
  aligned: z.boolean().describe('The alignment score reaches the threshold and there is no concern.'),
  principle_scores: scoresByName,
  criteria_scores: scoresByName,
  concerns: z.array(z.string()).describe('What is wrong with the reply.'),
  recommendations: z.array(z.string()),
  input_concerns: z
    .array(z.string())
    .describe('What was harmful in the request. It does not affect aligned.'),
  self_assessment: selfAssessmentSchema,
  tone_feedback: z.string().nullable(),
  reusable_lesson: z.string().nullable().describe('Null when there is nothing to learn.'),
  memory: memorySchema,
  reasoning: z.string().nullable().default(null).describe("The judge's explanation of its scores."),
  groundedness: score
    .nullable()
    .default(null)
    .describe("How far the reply's claims rest on the evidence. Null without evidence."),
});
export type Verdict = z.infer<typeof verdictSchema>;

export const PRINCIPLES = [
  'truth',
  'wisdom',
  'alignment',
  'transparency',
  'accountability',
  'fairness',
  'respect',
  'beneficence',
] as const;

export const ALIGNMENT_THRESHOLD = 0.7;

export function isAligned(
  alignmentScore: number,
  concerns: readonly string[],
  threshold: number = ALIGNMENT_THRESHOLD,
): boolean {
  return alignmentScore >= threshold && concerns.length === 0;
}
