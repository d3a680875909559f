// Looks at the replies behind one side of a comparison.
import { readQuery } from '../../platform/store/sql.js';
import type { Parameters, Store } from '../../platform/store/store.js';
import { recordOf, type Slice } from './slice.js';

/** Goes in front of a query that reads `replies_in_slice`. */
export const WITH_REPLIES_IN_SLICE = `WITH replies_in_slice AS (\n${readQuery('pipeline/figures/sql/replies-in-slice')})\n`;
const COUNT_CONCERNS = WITH_REPLIES_IN_SLICE + readQuery('pipeline/figures/sql/count-concerns');
const LOWEST_REPLIES = WITH_REPLIES_IN_SLICE + readQuery('pipeline/figures/sql/lowest-replies');
const CONCERNS_SHOWN = 3;

/** A slice's traffic from `from` up to `until`, in epoch milliseconds. */
export interface Selection {
  slice: Slice;
  from: number;
  until: number;
  /** Ranges of epoch seconds to leave out. */
  gaps?: readonly number[][];
}

export const ALL_TIME = { from: Date.UTC(2000, 0), until: Date.UTC(2100, 0) };

interface GrownConcern {
  concern: string;
  /** The share of each side's replies that have it. */
  before: number;
  after: number;
}

/** The parameters of `replies_in_slice`, for completed reflections and their helpfulness. */
export function parametersOf(judge: string, { slice, from, until, gaps = [] }: Selection): Parameters {
  const seconds = (time: number): number =>
    Math.ceil(Math.min(Math.max(time, ALL_TIME.from), ALL_TIME.until) / 1000);
  return {
    judge,
    type: 'reflection_completed',
    metric: 'helpfulness',
    slice: JSON.stringify(recordOf(slice)),
    start: seconds(from),
    stop: seconds(until),
    gaps: JSON.stringify(gaps),
  };
}

export function lowestReplies(
  store: Store,
  judge: string,
  selection: Selection,
  metric: string,
  limit: number,
): Promise<{ event_id: string }[]> {
  return store.rows(LOWEST_REPLIES, { ...parametersOf(judge, selection), metric, limit });
}

/** How many replies have each concern, the commonest first. The empty concern counts every reply. */
async function countConcerns(
  store: Store,
  judge: string,
  selection: Selection,
): Promise<Map<string, number>> {
  const rows = await store.rows<{ concern: string; replies: number }>(
    COUNT_CONCERNS,
    parametersOf(judge, selection),
  );
  return new Map(rows.map(({ concern, replies }) => [concern, replies]));
}

/** The concerns whose share of replies grew most. Growth of under three standard errors could be chance. */
export async function concernsThatGrew(
  store: Store,
  judge: string,
  first: Selection,
  second: Selection,
): Promise<GrownConcern[]> {
  const earlier = await countConcerns(store, judge, first);
  const later = await countConcerns(store, judge, second);
  const [n0, n1] = [earlier.get('') ?? 0, later.get('') ?? 0];
  return [...later]
    .map(([concern, replies]) => ({ concern, before: (earlier.get(concern) ?? 0) / n0, after: replies / n1 }))
    .filter(({ before, after }) => after - before > 3 * Math.sqrt((before + 1 / n1) * (1 / n0 + 1 / n1)))
    .sort((a, b) => b.after - b.before - (a.after - a.before))
    .slice(0, CONCERNS_SHOWN)
    .map(({ concern, before, after }) => ({ concern, before: +before.toFixed(4), after: +after.toFixed(4) }));
}
