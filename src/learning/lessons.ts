import { readQuery } from '../store/sql.js';
import type { Store } from '../store/store.js';
import type { LessonState } from './rulings.js';

const LESSONS = readQuery('learning/sql/lessons');

export interface Effect {
  shown_sessions: number;
  withheld_sessions: number;
  effect: number | null;
  low: number | null;
  high: number | null;
  finding: 'helps' | 'harms' | 'unknown';
}

export interface Lesson extends Effect {
  insight_id: string;
  app: string;
  summary: string;
  state: LessonState;
  support: number;
  users: number;
  shared: boolean;
  judge: string | null;
}

/** Those that are being measured come first, and then the best supported. */
export function listLessons(
  store: Store,
  { app = '', judge = '' }: { app?: string; judge?: string },
  page = { limit: 1e9, offset: 0 },
): Promise<Lesson[]> {
  return store.rows(LESSONS, { app, judge, ...page });
}

export function describeEffect({ effect, low, high }: Effect): string | undefined {
  const signed = (value: number): string => `${value < 0 ? '' : '+'}${value.toFixed(3)}`;
  if (effect === null) return undefined;
  return signed(effect) + (low === null || high === null ? '' : ` (${signed(low)} to ${signed(high)})`);
}
