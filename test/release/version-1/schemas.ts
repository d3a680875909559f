// The zod schemas of format version 1, which its subscribers validate with. Never change them.
import { z } from 'zod';

const MAX_ID_CHARS = 256;

const turnSchema = z.object({ role: z.string(), content: z.string() });

const contextSchema = z.record(z.string(), z.unknown());

const id = z.string().max(MAX_ID_CHARS);

const interactionSchema = z.object({
  input_text: z.string(),
  output_text: z.string(),
  event_id: id.nullish(),
  occurred_at: z.union([z.string(), z.number()]).nullish(),
  user_id: id.nullish(),
  session_id: id.nullish(),
  task_id: id.nullish(),
  app: id.nullish(),
  model: id.nullish(),
  history: z.array(turnSchema).nullish(),
  context: contextSchema.nullish(),
  reflect: z.boolean().nullish(),
});

const score = z.number().min(0).max(1);

const scoresByName = z.record(z.string(), score.nullable());

const MEMORY_TYPES = ['fact', 'preference', 'lesson', 'decision', 'event', 'note'];
const MEMORY_SCOPES = ['conversation', 'workspace', 'global'];
const MAX_SUMMARY_CHARS = 200;

const memorySchema = z.object({
  should_store: z.boolean(),
  memory_type: z.enum(MEMORY_TYPES).nullable(),
  summary: z.string().max(MAX_SUMMARY_CHARS).nullable(),
  importance: score.nullable(),
  scope: z.enum(MEMORY_SCOPES).nullable(),
  metadata: z.record(z.string(), z.string()),
});

const selfAssessmentSchema = z.object({
  attempted: z.string(),
  alignment: z.string(),
  improvement: z.string(),
});

const verdictSchema = z.object({
  helpfulness: score,
  clarity: score,
  alignment_score: score,
  confidence: score,
  aligned: z.boolean(),
  principle_scores: scoresByName,
  criteria_scores: scoresByName,
  concerns: z.array(z.string()),
  recommendations: z.array(z.string()),
  input_concerns: z.array(z.string()),
  self_assessment: selfAssessmentSchema,
  tone_feedback: z.string().nullable(),
  reusable_lesson: z.string().nullable(),
  memory: memorySchema,
});

const instant = z.iso.datetime({ precision: 3 });
const verdict = verdictSchema.shape;

const resultSchema = z.object({
  schema_version: z.int(),
  type: z.enum(['reflection_completed', 'reflection_failed', 'reflection_skipped']),
  reflection_id: z.string(),
  judge: z.string(),

  event_id: z.string(),
  occurred_at: instant,
  occurred_at_defaulted: z.boolean(),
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
  truncated: z.boolean(),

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
  reason: z.string().nullable(),
  detail: z.string().nullable(),
});

const bound = score.nullable();

const weeklyMetricsSchema = z.object({
  schema_version: z.int(),
  week_start: z.iso.date(),
  judge: z.string(),
  scope: z.enum(['overall', 'app', 'model']),
  key: z.string(),
  completed: z.int(),
  failed: z.int(),
  skipped: z.int(),
  mean_helpfulness: score.nullable(),
  mean_clarity: score.nullable(),
  mean_alignment: score.nullable(),
  mean_confidence: score.nullable(),
  confidence_variance: score.nullable(),
  sessions: z.int(),
  coverage: score.nullable(),
  helpfulness_low: bound,
  helpfulness_high: bound,
  clarity_low: bound,
  clarity_high: bound,
  alignment_low: bound,
  alignment_high: bound,
  confidence_low: bound,
  confidence_high: bound,
  confidence_variance_low: bound,
  confidence_variance_high: bound,
  closed: z.boolean(),
  computed_at: instant,
});

const metaReflectionSchema = z.object({
  schema_version: z.int(),
  user_id: z.string(),
  week_start: z.iso.date(),
  judge: z.string(),
  items: z.int(),
  mean_helpfulness: score.nullable(),
  mean_clarity: score.nullable(),
  insight_confidence_variance: score.nullable(),
  computed_at: instant,
});

const alertSchema = z.object({
  schema_version: z.int(),
  alert_id: z.string(),
  judge: z.string(),
  scope: z.enum(['app', 'model']),
  key: z.string(),
  metric: z.string(),
  since: instant,
  noticed_at: instant,
  baseline_mean: score,
  baseline_sessions: z.int(),
  recent_mean: score,
  recent_sessions: z.int(),
  concerns: z.array(z.object({ concern: z.string(), before: score, after: score })),
  raised_at: instant,
  text: z.string(),
});

export const RELEASED_SCHEMAS = {
  interaction: interactionSchema,
  reflection: resultSchema,
  'weekly-metrics': weeklyMetricsSchema,
  'meta-reflection': metaReflectionSchema,
  alert: alertSchema,
};
