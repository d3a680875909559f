import { messageOf } from '../platform/runtime/errors.js';
import { mapInOrder } from '../platform/runtime/in-order.js';
import { reportBadRow } from './input.js';

/** Yields what `judge` makes of each row, in order. A row for which it throws is reported and left out. */
export async function* judgeRows<Row extends { line: number }, Judged>(
  rows: AsyncIterable<Row> | Iterable<Row>,
  concurrency: number,
  signal: AbortSignal,
  judge: (row: Row) => Promise<Judged>,
): AsyncGenerator<Judged> {
  const outcomes = mapInOrder(rows, concurrency, async (row) => {
    try {
      return { judged: await judge(row) };
    } catch (error) {
      return { line: row.line, error };
    }
  });
  for await (const outcome of outcomes) {
    signal.throwIfAborted();
    if (outcome.line === undefined) yield outcome.judged;
    else reportBadRow(outcome.line, `could not be judged: ${messageOf(outcome.error)}`);
  }
}
