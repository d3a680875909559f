import { z } from 'zod';
import { instant } from './result.js';
import { score } from './verdict.js';

export const causesSchema = z
  .array(
    z.object({
      kind: z
        .enum(['document', 'tool', 'failure'])
        .describe("A document, a tool that failed, or a reason for the judge's failure."),
      name: z.string(),
      before: score,
      after: score,
    }),
  )
  .describe('The documents and failures whose share of replies grew most, like for like.');
export type Cause = z.infer<typeof causesSchema>[number];

/** A record of the alerts topic, and the body of the webhook. */
export const alertSchema = z.object({
  schema_version: z.int(),
  alert_id: z.string(),
  judge: z.string(),
  scope: z.enum(['app', 'model']).describe('It is model if the slice names a model.'),
  key: z.string().describe('The app or model.'),
  metric: z
    .string()
    .describe(
      "helpfulness, clarity, a criterion's name, resolution, struggle or failure_share. For the last two, a rise is bad.",
    ),
  since: instant.describe('When the decline began, as an estimate.'),
  noticed_at: instant.describe('The time of the sessions that confirmed the decline.'),
  baseline_mean: score,
  baseline_sessions: z.int(),
  recent_mean: score.describe('Between since and noticed_at. It tends to overstate the drop.'),
  recent_sessions: z.int(),
  concerns: z
    .array(z.object({ concern: z.string(), before: score, after: score }))
    .describe('The concerns whose share of replies grew most, like for like.'),
  raised_at: instant,
  text: z.string().describe('A readable summary of the alert.'),
  app: z.string().nullable().default(null).describe("Null only in an earlier release's alert about a model."),
  slice: z
    .record(z.string(), z.string())
    .default({})
    .describe('The model, version, subject or tags that got worse. Empty for the whole app.'),
  like_for_like: z
    .number()
    .nullable()
    .default(null)
    .describe('The change among sessions with the same tags.'),
  url: z.string().nullable().default(null).describe('Opens these replies in the dashboard.'),
  causes: causesSchema.default([]),
  of_sessions: z
    .boolean()
    .default(false)
    .describe('Whether the metric is one of whole sessions. The concerns are then signals and causes.'),
});
export type Alert = z.infer<typeof alertSchema>;

export const END_REASONS = ['recovered', 'no_traffic', 'judge_changed'] as const;
export type EndReason = (typeof END_REASONS)[number];

/** What has become of an incident since its alert. It is in the store and in answers, and not on the topic. */
export const alertStateSchema = z.object({
  ended_at: instant.nullable().describe('Null while the incident is open.'),
  end_reason: z.enum(END_REASONS).nullable().describe('Only recovered means that the scores are good again.'),
  recovered_at: instant.nullable(),
  successors: z
    .array(z.record(z.string(), z.string()))
    .describe('The slices that replaced the first one, and score as low.'),
  current_mean: z
    .number()
    .nullable()
    .describe('While it is open, the mean of its sessions since current_since.'),
  current_sessions: z.int().nullable(),
  current_since: instant.nullable(),
  subject_name: z
    .string()
    .nullable()
    .describe("The present name of the slice's subject, if that was discovered."),
  state_text: z.string().describe('These fields in words.'),
});
export type AlertState = z.infer<typeof alertStateSchema>;
