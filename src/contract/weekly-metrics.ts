import { z } from 'zod';
import { instant } from './result.js';
import { score } from './verdict.js';

const bound = score
  .nullable()
  .describe('A bound of the 95% confidence interval. Null with fewer than two sessions.');

/** A record of the weekly topic. */
export const weeklyMetricsSchema = z.object({
  schema_version: z.int(),
  week_start: z.iso.date().describe('The Monday that starts the week.'),
  judge: z.string(),
  scope: z.enum(['overall', 'app', 'model']),
  key: z.string().describe('The app or model. Empty for the overall row, and for events with no model.'),
  completed: z.int(),
  failed: z.int(),
  skipped: z.int(),
  mean_helpfulness: score.nullable(),
  mean_clarity: score.nullable(),
  mean_alignment: score.nullable(),
  mean_confidence: score.nullable(),
  confidence_variance: score.nullable().describe('Population variance.'),
  sessions: z
    .int()
    .describe('Distinct sessions among completed events. An event without a session counts as one.'),
  coverage: score.nullable().describe('The share of events that were completed.'),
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
  closed: z.boolean().describe('No more events are expected. A closed week can still be corrected.'),
  computed_at: instant.describe('If two records have the same key, use the later one.'),
  cost_usd: z.number().nullable().default(null).describe('What judging cost. Null if no result has a cost.'),
});
export type WeeklyMetrics = z.infer<typeof weeklyMetricsSchema>;

export function weeklyKey({ week_start, judge, scope, key }: WeeklyMetrics): string {
  return JSON.stringify([week_start, judge, scope, key]);
}
