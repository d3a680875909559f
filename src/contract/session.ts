import { z } from 'zod';
import { instant } from './result.js';
import { score } from './verdict.js';

export const SIGNALS = ['repeated_request', 'complained', 'asked_for_person'] as const;
export type Signal = (typeof SIGNALS)[number];

export const CAUSES = [
  'misunderstood',
  'wrong_answer',
  'missing_knowledge',
  'tool_failed',
  'refused',
  'could_not_act',
  'other',
] as const;

/** A record of the sessions topic: the verdict on a whole session. */
export const sessionSchema = z.object({
  schema_version: z.int(),
  verdict_id: z.string().describe('Of the records with the same id, the one with the most replies counts.'),
  app: z.string(),
  session_id: z.string(),
  user_id: z
    .string()
    .describe("That of the session's first reply, as are the model, the version and the tags."),
  judge: z.string().describe('The same id as in the results of single replies.'),
  started_at: instant,
  ended_at: instant.describe('The time of the last reply.'),
  replies: z.int(),
  last_event_id: z.string(),
  model: z.string().nullable(),
  version: z.string().nullable(),
  tags: z.record(z.string(), z.string()),
  resolution: score
    .nullable()
    .describe("How far the user got what they came for. Null if the judge can't tell."),
  signals: z
    .array(z.string())
    .describe(`What can be seen without a judge: ${SIGNALS.join(', ')}. New values may be added.`),
  cause: z
    .string()
    .nullable()
    .describe(`If it went badly: ${CAUSES.join(', ')}. New values may be added.`),
  summary: z.string().nullable(),
  failed_event_id: z
    .string()
    .nullable()
    .describe('The reply where it seems to have gone wrong. It is only a hint.'),
  truncated: z.boolean().describe('The judge was not shown all of the text.'),
  reason: z.string().nullable().describe('Why the judge gave no verdict, if it failed.'),
  cost_usd: z.number().min(0).nullable(),
  judged_at: instant,
});
export type SessionVerdict = z.infer<typeof sessionSchema>;
