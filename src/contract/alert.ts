import { z } from 'zod';
import { instant } from './result.js';
import { score } from './verdict.js';

/** A record of the alerts topic, and the body of the webhook. */
export const alertSchema = z.object({
  schema_version: z.int(),
  alert_id: z.string(),
  judge: z.string(),
  scope: z.enum(['app', 'model']).describe('It is model if the slice names a model.'),
  key: z.string().describe('The app or model.'),
  metric: z.string().describe("helpfulness, clarity or a criterion's name."),
  since: instant.describe('When the decline began, as an estimate.'),
  noticed_at: instant.describe('The time of the sessions that confirmed the decline.'),
  baseline_mean: score,
  baseline_sessions: z.int(),
  recent_mean: score.describe('Between since and noticed_at. It tends to overstate the drop.'),
  recent_sessions: z.int(),
  concerns: z
    .array(z.object({ concern: z.string(), before: score, after: score }))
    .describe('The concerns whose share of replies grew most.'),
  raised_at: instant,
  text: z.string().describe('A readable summary of the alert.'),
  app: z.string().nullable().default(null).describe("Null only in an earlier release's alert about a model."),
  slice: z
    .record(z.string(), z.string())
    .default({})
    .describe('The model, version or tags that got worse. Empty for the whole app.'),
  like_for_like: z
    .number()
    .nullable()
    .default(null)
    .describe('The change among sessions with the same tags.'),
  url: z.string().nullable().default(null).describe('Opens these replies in the dashboard.'),
});
export type Alert = z.infer<typeof alertSchema>;
