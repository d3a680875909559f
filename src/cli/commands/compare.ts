import { describeSliceOf } from '../../pipeline/alerts/wording.js';
import type { Compared, CompareRow } from '../../pipeline/figures/compare.js';
import { describeCause } from '../../pipeline/figures/what-grew.js';
import compare, { valuesOf } from '../../queries/questions/compare.js';
import { commandFor } from '../ask.js';
import { fixed, percent, printable, signed, table } from '../terminal.js';

const CONCERN = 'concern:';

export const compareCommand = commandFor(compare, {
  arguments: ['a', 'b'],
  needsRows: true,
  table: (answer, given) => describeComparison(answer, valuesOf(given)),
}).usage('--by DIMENSION A B | --weeks WEEK1 WEEK2 | --alert ID [options]');

/** Lays a comparison out for a person who is deciding whether to roll back. */
export function describeComparison(
  { judge, rows, causes }: Compared,
  [first = 'before', second = 'after']: readonly string[],
): string {
  const concerns = rows.filter(({ metric }) => metric.startsWith(CONCERN));
  const scores = rows.filter((row) => !concerns.includes(row));
  const sliceName = (row: CompareRow): string => describeSliceOf(row) || 'all';
  const figures = table(
    [
      'metric',
      'slice',
      first,
      second,
      'change',
      'like for like',
      '95% interval',
      'mix',
      'unmatched',
      'sessions',
      'finding',
    ],
    scores.map((row) => [
      row.metric,
      sliceName(row),
      fixed(row.before),
      fixed(row.after),
      signed(row.change),
      signed(row.like_for_like),
      row.low === null ? undefined : `${signed(row.low)} to ${signed(row.high)}`,
      signed(row.mix),
      signed(row.unmatched),
      `${row.before_sessions} / ${row.after_sessions}`,
      row.finding,
    ]),
  );
  const list = (title: string, lines: string[]): string[] =>
    lines.length > 0 ? [[title, ...lines.map((line) => `  ${printable(line)}`)].join('\n')] : [];
  return [
    figures,
    ...list('What grew, as a share of replies, like for like:', [
      ...concerns.map(
        ({ metric, before, mix, after }) =>
          `${metric.slice(CONCERN.length)}: ${percent(before + (mix ?? 0))} to ${percent(after)}`,
      ),
      ...causes.map(
        (cause) => `${describeCause(cause)}: ${percent(cause.before)} to ${percent(cause.after)}`,
      ),
    ]),
    ...list(
      'The lowest-scoring replies, which `afterthought session EVENT_ID` shows:',
      scores
        .filter(({ examples }) => examples.length > 0)
        .map((row) => `${row.metric}, ${sliceName(row)}: ${row.examples.join(', ')}`),
    ),
    printable(
      `Like for like compares sessions with the same tags and similar requests. Mix is the part of the change that comes from different traffic, and unmatched the part from sessions whose tags the other side lacks. The judge is ${String(judge)}.`,
    ),
  ].join('\n\n');
}
