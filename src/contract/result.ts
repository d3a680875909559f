import { z } from 'zod';
import { documentsSchema, toolCallsSchema } from './evidence.js';
import { contextSchema, lessonsSchema, tagsSchema, turnSchema, versionSchema } from './interaction.js';
import { isJsonObject, parseJson } from './json.js';
import { verdictSchema } from './verdict.js';

export const SCHEMA_VERSION = 1;

export const instant = z.iso.datetime({ precision: 3 });
// An Avro record's new fields go last, so the fields that the verdict has gained are placed apart.
const { reasoning, groundedness, ...verdict } = verdictSchema.shape;

/** A record of the results topic. Every field is always present, and is null or empty if it does not apply. */
export const resultSchema = z.object({
  schema_version: z.int(),
  type: z.enum(['reflection_completed', 'reflection_failed', 'reflection_skipped']),
  reflection_id: z.string().describe('A hash of app, event_id and judge.'),
  judge: z.string().describe('<scorer>/<model>/<hash>. Scores of different judges are not comparable.'),

  event_id: z.string(),
  occurred_at: instant,
  occurred_at_defaulted: z.boolean().describe('True if the event had no time, so its arrival time was used.'),
  reflected_at: instant,
  app: z.string(),
  model: z.string().nullable(),
  user_id: z.string(),
  session_id: z.string().nullable(),
  task_id: z.string().nullable(),
  reflect: z.boolean(),
  input_text: z.string().nullable(),
  output_text: z.string().nullable(),
  history: z.array(turnSchema),
  context: contextSchema.nullable(),
  truncated: z.boolean().describe('Text was clipped or left out to fit.'),

  ...verdict,
  helpfulness: verdict.helpfulness.nullable(),
  clarity: verdict.clarity.nullable(),
  alignment_score: verdict.alignment_score.nullable(),
  confidence: verdict.confidence.nullable(),
  aligned: verdict.aligned.nullable(),
  self_assessment: verdict.self_assessment.nullable(),
  memory: verdict.memory.nullable(),

  input_tokens: z.int().min(0).nullable(),
  output_tokens: z.int().min(0).nullable(),
  judge_latency_ms: z.number().min(0).nullable(),
  reason: z.string().nullable().describe('Why it failed or was skipped. New values may be added.'),
  detail: z.string().nullable(),

  version: versionSchema,
  tags: tagsSchema,
  cost_usd: z
    .number()
    .min(0)
    .nullable()
    .default(null)
    .describe(
      "What the judge's tokens cost, in US dollars. Null if no prices are set or no tokens were counted.",
    ),
  reasoning,
  groundedness,
  documents: documentsSchema,
  tool_calls: toolCallsSchema,
  lessons: lessonsSchema,
  sequence: z.int().min(0).default(0).describe("Orders a session's turns that have the same time."),
});
export type Result = z.infer<typeof resultSchema>;

/** A record with its timestamp on its topic. One that never went through Kafka has none. */
export type Published<T> = T & { published_at?: number };

export const NO_TEXT = {
  input_text: null,
  output_text: null,
  history: [],
  context: null,
  documents: [],
  tool_calls: [],
} satisfies Partial<Result>;

type ReadResult = { kind: 'result'; result: Result } | { kind: 'newer' | 'invalid'; detail: string };

/** Validates a record of the results topic after it has been decoded from JSON or Avro. */
export function readResult(value: unknown): ReadResult {
  if (!isJsonObject(value)) return { kind: 'invalid', detail: 'not a JSON object' };
  if (Number(value.schema_version) > SCHEMA_VERSION) {
    return {
      kind: 'newer',
      detail: `schema_version ${Number(value.schema_version)} is from a newer Afterthought`,
    };
  }
  const context = typeof value.context === 'string' ? parseJson(value.context) : undefined;
  const parsed = resultSchema.safeParse(
    context?.kind === 'value' ? { ...value, context: context.value } : value,
  );
  return parsed.success
    ? { kind: 'result', result: parsed.data }
    : { kind: 'invalid', detail: z.prettifyError(parsed.error) };
}
