import { z } from 'zod';
import type { Cause } from '../../contract/alert.js';
import type { Store } from '../../platform/store/store.js';
import { differenceOf, loadComparison, NOTABLY_UNMATCHED, type Sides } from './comparison.js';
import { differingSlices } from './differing-slices.js';
import { intervalOf, type Difference } from './like-for-like.js';
import { isOfSessions, publicMetric, riseIsWorse } from './metric.js';
import { lowestReplies } from './selection.js';
import { recordOf, SUBJECT, type Slice } from './slice.js';
import { unmatchedShare } from './strata.js';
import { whatGrew } from './what-grew.js';

const EXAMPLES = 3;
/** With fewer matched sessions on a side, there is no finding. */
const MIN_SESSIONS = 8;
/** An interval that reaches further than this from its centre is too wide to say that nothing changed. */
export const MAX_MARGIN = 0.1;

const FINDINGS = [
  'worse',
  'better',
  'no clear change',
  'no clear change in matched sessions',
  'too little data',
  'not comparable',
] as const;

export const compareRowSchema = z.object({
  metric: z
    .string()
    .describe(
      "helpfulness, clarity, a criterion's name, resolution, struggle, failure_share, or concern:NAME. A concern's figures are shares of replies.",
    ),
  of_sessions: z.boolean().describe('Whether the metric is one of whole sessions.'),
  slice: z.record(z.string(), z.string()).describe('Empty for the whole.'),
  subject_name: z.string().nullable().describe("The name of the slice's subject, if that was discovered."),
  before: z.number(),
  after: z.number(),
  change: z.number(),
  like_for_like: z
    .number()
    .nullable()
    .describe('The change among sessions with the same tags and similar requests.'),
  mix: z.number().nullable().describe('The part of the change that comes from different traffic.'),
  unmatched: z
    .number()
    .nullable()
    .describe('The part that comes from sessions without a match on the other side.'),
  low: z.number().nullable().describe('With high, the 95% interval of like_for_like.'),
  high: z.number().nullable(),
  before_sessions: z.int(),
  after_sessions: z.int(),
  examples: z
    .array(z.string())
    .describe("The event ids of the second side's lowest-scoring replies, where the metric is worse."),
  finding: z.enum(FINDINGS),
});
export type CompareRow = z.infer<typeof compareRowSchema>;

export interface Compared {
  /** Null if the sides cannot be compared. There are then no rows, and the one note says why. */
  judge: string | null;
  rows: CompareRow[];
  causes: Cause[];
  notes: string[];
}

const round = (value: number): number => +value.toFixed(6) + 0;

/** The whole for each metric, then the slices that differ from the rest, and then the concerns that grew. */
export async function compare(store: Store, sides: Sides): Promise<Compared> {
  const comparison = await loadComparison(store, sides);
  if ('refusal' in comparison) return { judge: null, rows: [], causes: [], notes: [comparison.refusal] };
  const { judge, parts, metrics, comparable, notes, names } = comparison;

  async function rowOf(metric: string, slice: Slice, difference: Difference): Promise<CompareRow> {
    const { before, after } = difference;
    const change = after.mean - before.mean;
    const adjusted = comparable && difference.weight > 0 ? difference.likeForLike : undefined;
    const [low, high] = (comparable && intervalFor(metric, difference)?.map(round)) || [];
    const finding = comparable ? findingOf(metric, difference) : 'not comparable';
    const matchedChange = after.matchedMean - before.matchedMean;
    const looksWorse = low === undefined && (riseIsWorse(metric) ? change > 0 : change < 0);
    const examples = [];
    for (const part of finding === 'worse' || looksWorse ? parts : []) {
      const selection = { ...part.after, slice: new Map([...part.after.slice, ...slice]) };
      examples.push(...(await lowestReplies(store, judge, selection, metric, EXAMPLES)));
    }
    return {
      metric: publicMetric(metric, [...metrics.keys()]),
      of_sessions: isOfSessions(metric),
      slice: recordOf(slice),
      subject_name: Object.entries(names).find(([id]) => id === slice.get(SUBJECT))?.[1] ?? null,
      before: round(before.mean),
      after: round(after.mean),
      change: round(change),
      like_for_like: adjusted === undefined ? null : round(adjusted),
      mix: adjusted === undefined ? null : round(matchedChange - adjusted),
      unmatched: adjusted === undefined ? null : round(change - matchedChange),
      low: low ?? null,
      high: high ?? null,
      before_sessions: before.sessions,
      after_sessions: after.sessions,
      examples: examples
        .sort((a, b) => a.merit - b.merit)
        .slice(0, EXAMPLES)
        .map(({ event_id }) => event_id),
      finding,
    };
  }

  const rows: CompareRow[] = [];
  for (const [metric, samples] of metrics)
    rows.push(await rowOf(metric, new Map(), differenceOf(comparison, ...samples)));
  for (const [metric, samples] of comparable ? metrics : [])
    for (const { slice, difference } of differingSlices(comparison, ...samples))
      rows.push(await rowOf(metric, slice, difference));

  const { before_sessions = 0, after_sessions = 0 } = rows[0] ?? {};
  const { concerns, causes } = await whatGrew(store, comparison, sides.otherIncidents);
  for (const { concern, plain, before, after } of concerns)
    rows.push({
      metric: `concern:${concern}`,
      of_sessions: false,
      slice: {},
      subject_name: null,
      before: plain,
      after,
      change: round(after - plain),
      like_for_like: round(after - before),
      mix: round(before - plain),
      unmatched: null,
      low: null,
      high: null,
      before_sessions,
      after_sessions,
      examples: [],
      finding: 'worse',
    });
  return { judge, rows, causes, notes };
}

/** A share that never varied is still uncertain. By the rule of three, it could be 3 / n on a side with n sessions. */
function intervalFor(metric: string, difference: Difference): [number, number] | undefined {
  const { before, after, likeForLike, standardError } = difference;
  return riseIsWorse(metric) && standardError === 0
    ? [likeForLike - 3 / before.matched, likeForLike + 3 / after.matched]
    : intervalOf(difference);
}

export function findingOf(metric: string, difference: Difference): CompareRow['finding'] {
  const sides = [difference.before, difference.after];
  const [low, high] = intervalFor(metric, difference) ?? [-Infinity, Infinity];
  if (sides.some(({ matched }) => matched < MIN_SESSIONS)) return 'too little data';
  if (high < 0 || low > 0) return low > 0 === riseIsWorse(metric) ? 'worse' : 'better';
  if (high - low > 2 * MAX_MARGIN) return 'too little data';
  return unmatchedShare(difference) > NOTABLY_UNMATCHED
    ? 'no clear change in matched sessions'
    : 'no clear change';
}
