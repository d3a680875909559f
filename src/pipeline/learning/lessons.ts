import type { Effect, Lesson } from '../../contract/lesson.js';
import { readQuery } from '../../platform/store/sql.js';
import type { Store } from '../../platform/store/store.js';

const LESSONS = readQuery('pipeline/learning/sql/lessons');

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
