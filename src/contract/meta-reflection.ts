import { z } from 'zod';
import { instant } from './result.js';
import { score } from './verdict.js';

/** A record of the meta-reflections topic. */
export const metaReflectionSchema = z.object({
  schema_version: z.int(),
  user_id: z.string(),
  week_start: z.iso.date(),
  judge: z.string(),
  items: z.int().describe('How many insights and reflections were scored.'),
  mean_helpfulness: score.nullable(),
  mean_clarity: score.nullable(),
  insight_confidence_variance: score
    .nullable()
    .describe('Population variance. Null if no insight was scored.'),
  computed_at: instant.describe('If two records have the same key, use the later one.'),
});
export type MetaReflection = z.infer<typeof metaReflectionSchema>;
