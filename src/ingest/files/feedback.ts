import { isUnrated, readFeedback, type FeedbackDefaults, type ReadFeedback } from '../feedback.js';
import { listNames } from '../values.js';
import type { Row } from './row.js';
import { readRows, type Expected, type Source } from './rows.js';

const TABLE_OF_FEEDBACK: Expected = {
  isHeader: (has) =>
    (has('event_id') && (has('helpfulness') || has('clarity'))) || (has('insight_id') && has('ruling')),
  describeLack: (found) =>
    `It needs event_id, and either helpfulness or clarity.${found.length > 0 ? ` Found ${listNames(found)}.` : ''}`,
};

/** A file's scale is checked on this many rows, before any of them is used. */
const ROWS_TO_CHECK = 1000;

type FeedbackRow = (ReadFeedback | { kind: 'unrated' }) & { line: number };

export async function* readFeedbackFile(
  source: Source,
  defaults: FeedbackDefaults,
): AsyncGenerator<FeedbackRow> {
  let first: FeedbackRow[] | undefined = [];
  for await (const row of await readRows(source, TABLE_OF_FEEDBACK)) {
    const read = { ...feedbackOf(row, defaults), line: row.line };
    if (!first) yield read;
    else if (first.push(read) === ROWS_TO_CHECK) {
      yield* onTheirScale(first);
      first = undefined;
    }
  }
  yield* onTheirScale(first ?? []);
}

function feedbackOf({ content }: Row, defaults: FeedbackDefaults): ReadFeedback | { kind: 'unrated' } {
  if (content.kind === 'unreadable') return { kind: 'invalid', detail: content.detail };
  const read = readFeedback(content.value, defaults);
  // As a skip, an empty cell would replace the rater's earlier rating and take the reply out of the queue.
  const isReview = read.kind === 'feedback' && read.feedback.kind === 'review';
  return isReview && isUnrated(content.value) ? { kind: 'unrated' } : read;
}

/** In a file on another scale, the ratings that seem to fit are wrong too: its worst, 1, would be read as the best. */
function onTheirScale(rows: FeedbackRow[]): FeedbackRow[] {
  const above = rows.flatMap((row) => (row.kind === 'invalid' && row.isAboveScale ? row : []));
  const fitting = rows.filter(({ kind }) => kind === 'feedback').length;
  const [example] = above;
  if (!example || above.length < Math.max(2, fitting)) return rows;
  throw new Error(
    `Nothing was taken from this file, because it seems to use another scale. ${above.length} of its first ${rows.length} rows have a rating that is too high, such as line ${example.line}: ${example.detail}`,
  );
}
