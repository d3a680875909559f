import { z } from 'zod';
import type { Feedback } from '../../contract/feedback.js';
import { LESSON_STATES } from '../../contract/insight.js';
import { instant } from '../../contract/result.js';
import { readQuery } from '../../platform/store/sql.js';
import type { Store } from '../../platform/store/store.js';
import { BadRuling, rulingOn } from './rulings.js';

const LESSONS = readQuery('pipeline/learning/sql/lessons');

const effectSchema = z.object({
  shown_sessions: z.int(),
  withheld_sessions: z.int(),
  effect: z.number().nullable().describe('The change in helpfulness when the lesson is shown.'),
  low: z.number().nullable(),
  high: z.number().nullable(),
  finding: z.enum(['helps', 'harms', 'unknown']),
});
export type Effect = z.infer<typeof effectSchema>;

export const lessonSchema = effectSchema.extend({
  insight_id: z.string(),
  app: z.string(),
  summary: z.string(),
  state: z.enum(LESSON_STATES),
  support: z.int().describe('The number of events that the lesson came from.'),
  users: z.int(),
  shared: z.boolean(),
  confidence: z.number(),
  tier: z.string(),
  updated_at: instant,
  expires_at: instant.nullable(),
  judge: z.string().nullable().describe('The judge that measured the effect.'),
});
export type Lesson = z.infer<typeof lessonSchema>;

/** Those that are being measured come first, and then the best supported. */
export function listLessons(
  store: Store,
  { app = '', judge = '', state = '' }: { app?: string; judge?: string; state?: string },
  page = { limit: 1e9, offset: 0 },
): Promise<Lesson[]> {
  return store.rows(LESSONS, { app, judge, state, ...page });
}

export function describeEffect({ effect, low, high }: Effect): string | undefined {
  const signed = (value: number): string => `${value < 0 ? '' : '+'}${value.toFixed(3)}`;
  if (effect === null) return undefined;
  return signed(effect) + (low === null || high === null ? '' : ` (${signed(low)} to ${signed(high)})`);
}

export function recalledBy(
  { state, shared, users }: Lesson,
  needsApproval: boolean,
): 'nobody' | 'everyone' | 'supporters' {
  if (state === 'retired' || users === 0) return 'nobody';
  return shared && (!needsApproval || state === 'approved') ? 'everyone' : 'supporters';
}

/** The view lesson_rulings knows automatic rulings by this name. */
const AUTOMATIC = 'afterthought';

/** A lesson that was found harmful once, and approved afterwards, is left alone until it is edited. */
const NEWLY_HARMFUL = `SELECT * FROM lesson_effects WHERE finding = 'harms' AND insight_id NOT IN (
  SELECT insight_id FROM lesson_rulings WHERE state = 'retired' OR found_harmful_at > edited_at) ORDER BY high LIMIT 1 BY insight_id`;

/** The rulings that retire the lessons which have newly been found to do harm. */
export async function rulingsOnHarm(store: Store): Promise<Feedback[]> {
  const rulings: Feedback[] = [];
  for (const found of await store.rows<Effect & { insight_id: string; judge: string }>(NEWLY_HARMFUL)) {
    const comment =
      `It changed helpfulness by ${String(describeEffect(found))} under ${found.judge}, between ` +
      `${found.shown_sessions} sessions with it and ${found.withheld_sessions} without.`;
    try {
      const ruling = await rulingOn(store, {
        id: found.insight_id,
        ruling: 'retire',
        rater: AUTOMATIC,
        comment,
      });
      // Events may name the id that a lesson had before a merge. What was measured then does not rule on it now.
      if (ruling.insight_id === found.insight_id) rulings.push(ruling);
    } catch (error) {
      // Events can name a lesson that the store does not have.
      if (!(error instanceof BadRuling)) throw error;
    }
  }
  return rulings;
}
