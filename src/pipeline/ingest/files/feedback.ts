import { shortHash } from '../../../contract/ids.js';
import {
  isUnrated,
  readFeedback,
  writtenVote,
  type FeedbackDefaults,
  type ReadFeedback,
} from '../feedback.js';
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
  let importId = '';
  const linesOfVotes = new Map<number, number>();
  for await (const { content, line } of await readRows(source, TABLE_OF_FEEDBACK)) {
    const read = { ...feedbackOf(content, defaults), line };
    if (read.kind === 'feedback' && content.kind === 'value') {
      // The id covers this row and all before it. So it is the same in the same file, and in a later export that only adds rows.
      importId = shortHash([importId, { ...read.feedback, occurred_at: null }]);
      if (!read.isDated) read.feedback.import_id ??= importId;
      if (read.feedback.kind === 'thumb') linesOfVotes.set(Number(writtenVote(content.value)), line);
      if (linesOfVotes.has(0) && linesOfVotes.has(-1))
        throw new Error(
          `${first ? 'Nothing was taken from this file' : `Reading stopped at line ${line}`}, because its thumbs are ambiguous. Line ${String(linesOfVotes.get(-1))} has -1, so the 0 in line ${String(linesOfVotes.get(0))} may mean no vote. Write each as up or down, or leave it empty.`,
        );
    }
    if (!first) yield read;
    else if (first.push(read) === ROWS_TO_CHECK) {
      yield* onTheirScale(first);
      first = undefined;
    }
  }
  yield* onTheirScale(first ?? []);
}

function feedbackOf(content: Row['content'], defaults: FeedbackDefaults): ReadFeedback | { kind: 'unrated' } {
  if (content.kind === 'unreadable') return { kind: 'invalid', detail: content.detail };
  const read = readFeedback(content.value, defaults);
  // As a skip, an empty cell would replace the rater's earlier rating and take the reply out of the queue.
  const isRating = read.kind === 'feedback' && read.feedback.kind !== 'lesson';
  return isRating && isUnrated(content.value) ? { kind: 'unrated' } : read;
}

/**
 * In a file on another scale, the ratings that seem to fit are wrong too: its worst, 1, would be read as the best.
 * And if only one of its two kinds of thumb can be read, the share would be 0% or 100%.
 */
function onTheirScale(rows: FeedbackRow[]): FeedbackRow[] {
  const off = rows.flatMap((row) => (row.kind === 'invalid' && row.isOffScale ? row : []));
  const fitting = rows.flatMap((row) => (row.kind === 'feedback' ? row.feedback : []));
  const isOneSided = fitting.every(
    ({ kind, helpfulness }) => kind === 'thumb' && helpfulness === fitting[0]?.helpfulness,
  );
  const [example] = off;
  if (!example || off.length < Math.max(2, isOneSided ? 0 : fitting.length)) return rows;
  throw new Error(
    `Nothing was taken from this file, because it seems to use another scale. ${off.length} of its first ${rows.length} rows have a rating that is not on ours, such as line ${example.line}: ${example.detail}`,
  );
}
