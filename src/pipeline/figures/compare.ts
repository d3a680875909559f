import { z } from 'zod';
import type { Store } from '../../platform/store/store.js';
import { loadComparison, type Sides } from './comparison.js';
import { differingSlices } from './differing-slices.js';
import { intervalOf, likeForLike, type Difference } from './like-for-like.js';
import { concernsThatGrew, lowestReplies } from './selection.js';
import { recordOf, type Slice } from './slice.js';

const EXAMPLES = 3;
const CRITERION = 'criterion:';

export const compareRowSchema = z.object({
  metric: z
    .string()
    .describe(
      "helpfulness, clarity, a criterion's name, or concern:NAME. A concern's figures are shares of replies.",
    ),
  slice: z.record(z.string(), z.string()).describe('Empty for the whole.'),
  before: z.number(),
  after: z.number(),
  change: z.number(),
  like_for_like: z.number().nullable().describe('The change among sessions with the same tags.'),
  mix: z.number().nullable().describe('The part of the change that comes from different traffic.'),
  low: z.number().nullable().describe('With high, the 95% interval of like_for_like.'),
  high: z.number().nullable(),
  before_sessions: z.int(),
  after_sessions: z.int(),
  examples: z
    .array(z.string())
    .describe("The event ids of the second side's lowest-scoring replies, where the metric has fallen."),
});
export type CompareRow = z.infer<typeof compareRowSchema>;

export interface Compared {
  /** Null if the sides cannot be compared. There are then no rows, and the one note says why. */
  judge: string | null;
  rows: CompareRow[];
  notes: string[];
}

/** Panes call a criterion `criterion:NAME`. People see the bare name, unless it is that of another metric. */
export function publicMetric(metric: string): string {
  const name = metric.replace(CRITERION, '');
  return isCriterion(name) ? name : metric;
}

export function paneMetric(name: string): string {
  return isCriterion(name) && !name.startsWith(CRITERION) ? CRITERION + name : name;
}

const isCriterion = (name: string): boolean => name !== 'helpfulness' && name !== 'clarity';
const round = (value: number): number => +value.toFixed(6) + 0;

/** The whole for each metric, then the slices that differ from the rest, and then the concerns that grew. */
export async function compare(store: Store, sides: Sides): Promise<Compared> {
  const comparison = await loadComparison(store, sides);
  if ('refusal' in comparison) return { judge: null, rows: [], notes: [comparison.refusal] };
  const { judge, index, metrics, strata, comparable, notes } = comparison;

  async function rowOf(metric: string, slice: Slice, difference: Difference): Promise<CompareRow> {
    const { before, after } = difference;
    const change = after.mean - before.mean;
    const adjusted = comparable && difference.weight > 0 ? difference.likeForLike : undefined;
    const [low, high] = (comparable && intervalOf(difference)?.map(round)) || [];
    const selection = { ...sides.after, slice: new Map([...sides.after.slice, ...slice]) };
    const examples =
      (high ?? change) < 0 ? await lowestReplies(store, judge, selection, metric, EXAMPLES) : [];
    return {
      metric: publicMetric(metric),
      slice: recordOf(slice),
      before: round(before.mean),
      after: round(after.mean),
      change: round(change),
      like_for_like: adjusted === undefined ? null : round(adjusted),
      mix: adjusted === undefined ? null : round(change - adjusted),
      low: low ?? null,
      high: high ?? null,
      before_sessions: before.sessions,
      after_sessions: after.sessions,
      examples: examples.map(({ event_id }) => event_id),
    };
  }

  const rows: CompareRow[] = [];
  for (const [metric, samples] of metrics)
    rows.push(await rowOf(metric, new Map(), likeForLike(...samples, strata)));
  for (const [metric, samples] of comparable ? metrics : [])
    for (const { slice, difference } of differingSlices(index, ...samples, strata))
      rows.push(await rowOf(metric, slice, difference));

  const { before_sessions = 0, after_sessions = 0 } = rows[0] ?? {};
  for (const { concern, before, after } of await concernsThatGrew(store, judge, sides.before, sides.after)) {
    const figures = {
      before,
      after,
      change: round(after - before),
      like_for_like: null,
      mix: null,
      low: null,
      high: null,
    };
    rows.push({
      metric: `concern:${concern}`,
      slice: {},
      ...figures,
      before_sessions,
      after_sessions,
      examples: [],
    });
  }
  return { judge, rows, notes };
}
