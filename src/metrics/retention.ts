import type { Calendar } from '../events/week.js';
import type { Store } from '../store/store.js';
import { weekStates } from './refresh.js';

export interface Retention {
  textDays: number | undefined;
  rowDays: number | undefined;
}

const OF_WEEKS = "has(JSONExtract({weeks:String}, 'Array(Date)'), week_start)";

/** Drops old text, and old rows by whole weeks. Returns whether anything went. */
export async function expire(
  store: Store,
  calendar: Calendar,
  { textDays, rowDays }: Retention,
  now: number,
): Promise<boolean> {
  const cutOff = (days: number): number => now - days * 86_400_000;
  let changed = false;
  async function mutate(
    table: string,
    change: string,
    where: string,
    parameters: Record<string, string | number>,
  ): Promise<void> {
    if ((await store.rows(`SELECT 1 FROM ${table} WHERE ${where} LIMIT 1`, parameters)).length === 0) return;
    await store.mutate(table, change, where, parameters);
    changed = true;
  }

  if (rowDays !== undefined) {
    // A week that is still open or stale would lose figures with its rows.
    const expired = (await weekStates(store)).filter(
      (state) => state.closed && !state.stale && calendar.endOf(state.week_start) <= cutOff(rowDays),
    );
    await store.insert(
      'week_states',
      expired.filter(({ frozen }) => !frozen).map(({ week_start }) => ({ week_start, frozen: 1 })),
    );
    await mutate('reflection_rows', 'DELETE', OF_WEEKS, {
      weeks: JSON.stringify(expired.map(({ week_start }) => week_start)),
    });
  }

  const days = Math.min(textDays ?? Infinity, rowDays ?? Infinity);
  if (days === Infinity) return changed;
  const before = { before: Math.max(0, Math.floor(cutOff(days) / 1000)) };
  const old = (column: string): string => `${column} < toDateTime({before:UInt32})`;
  if (textDays !== undefined) {
    const blank = `UPDATE input_text = NULL, output_text = NULL, history = [], context = NULL, recommendations = [], tone_feedback = NULL,
      reusable_lesson = NULL, detail = NULL, self_assessment = defaultValueOfArgumentType(self_assessment), memory = defaultValueOfArgumentType(memory), truncated = true`;
    await mutate('reflection_rows', blank, `${old('occurred_at')} AND input_text IS NOT NULL`, {
      before: Math.max(0, Math.floor(cutOff(textDays) / 1000)),
    });
  }
  await mutate('memory_rows', "UPDATE cue = ''", `${old('occurred_at')} AND cue != ''`, before);
  await mutate(
    'meta_score_rows',
    'UPDATE tone_feedback = NULL',
    `${old('scored_at')} AND tone_feedback IS NOT NULL`,
    before,
  );
  return changed;
}
