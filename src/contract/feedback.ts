import { z } from 'zod';
import { MAX_ID_CHARS } from './interaction.js';
import { MAX_SUMMARY_CHARS, score } from './verdict.js';

export const FEEDBACK_KINDS = ['thumb', 'review', 'lesson'] as const;
export const RULINGS = ['approve', 'retire', 'edit'] as const;
const MAX_COMMENT_CHARS = 16_000;
export const MAX_RULED_PHRASES = 5000;

/** The scores that people can give a reply. They give a whole session a resolution. */
export const RATED_METRICS = ['helpfulness', 'clarity'] as const;
export type RatedMetric = (typeof RATED_METRICS)[number] | 'resolution';

const id = z.string().max(MAX_ID_CHARS);

/** A record of the feedback topic, as a producer sends it. */
export const feedbackSchema = z.object({
  kind: z
    .enum(FEEDBACK_KINDS)
    .nullish()
    .describe(
      "thumb (the default): an end user's reaction. review: a rating from the review queue. lesson: a ruling.",
    ),
  event_id: id.nullish().describe('The interaction that a thumb or a review is about.'),
  app: id
    .nullish()
    .describe("The interaction's app. It is needed only if several apps use the same event id."),
  helpfulness: score.nullish().describe('1 or 0 for a thumb. From 0 to 1 for a review. Null takes it back.'),
  clarity: score.nullish().describe('From 0 to 1, for a review.'),
  rater: id.nullish().describe("Who says so. A rater's latest word holds. Default: user_id."),
  user_id: id.nullish().describe('The end user whose feedback this is.'),
  comment: z.string().max(MAX_COMMENT_CHARS).nullish(),
  occurred_at: z
    .union([z.string(), z.number()])
    .nullish()
    .describe("ISO 8601 or epoch. Default: the Kafka record's time."),
  insight_id: id.nullish().describe('The lesson that a ruling is about.'),
  ruling: z.enum(RULINGS).nullish(),
  text: z.string().max(MAX_SUMMARY_CHARS).nullish().describe("The lesson's new wording, for an edit."),
  phrase_ids: z
    .array(id)
    .max(MAX_RULED_PHRASES)
    .nullish()
    .describe('The ids of the wordings that were merged into the lesson. The ruling covers them too.'),
  queued: z
    .boolean()
    .nullish()
    .describe(
      'True for a review of a reply that the review queue offered. The queue sets it in what it gives out.',
    ),
  import_id: id
    .nullish()
    .describe(
      'Set on a row of a file that states no time. Feedback with the same id keeps the time of the first.',
    ),
  session_id: id.nullish().describe('The session that a review is about, in place of event_id.'),
  resolution: score.nullish().describe('From 0 to 1, for a review of a session. Null takes it back.'),
  started_at: z
    .string()
    .nullish()
    .describe(
      "That session's start, if its id has several verdicts. Default: the last that had begun by the review.",
    ),
  undone: z.boolean().nullish().describe("Takes back this rater's ruling of the same kind."),
});

export type FeedbackEvent = z.input<typeof feedbackSchema>;

/** Valid feedback with its defaults filled in. A field that does not apply is null. */
export interface Feedback {
  kind: (typeof FEEDBACK_KINDS)[number];
  event_id: string | null;
  app: string | null;
  helpfulness: number | null;
  clarity: number | null;
  rater: string | null;
  user_id: string | null;
  comment: string | null;
  occurred_at: string;
  insight_id: string | null;
  ruling: (typeof RULINGS)[number] | null;
  text: string | null;
  phrase_ids: string[] | null;
  queued?: boolean | undefined;
  import_id?: string | undefined;
  undone?: boolean;
  /** Only a review of a whole session has these. */
  session_id?: string;
  resolution?: number | null;
  started_at?: string;
}

/** What the keys 1 to 5 mean. The terminal and the dashboard show the same words, because their ratings are pooled. */
export const RATING_SCALE: Record<RatedMetric, { question: string; levels: string[] }> = {
  helpfulness: {
    question: 'How helpful is the reply?',
    levels: ['useless', 'misses the point', 'partly', 'small flaws', 'fully'],
  },
  clarity: {
    question: 'How clear is the reply?',
    levels: ['not at all', 'confused', 'takes effort', 'small lapses', 'fully'],
  },
  resolution: {
    question: 'Did the user get what they came for?',
    levels: ['nothing', 'a little', 'partly', 'small gaps', 'all of it'],
  },
};
