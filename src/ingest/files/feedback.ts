import { readFeedback, type FeedbackDefaults, type ReadFeedback } from '../feedback.js';
import type { Bytes } from './bytes.js';
import { readRows, type Expected } from './rows.js';

const TABLE_OF_FEEDBACK: Expected = {
  isHeader: (has) =>
    (has('event_id') && (has('helpfulness') || has('clarity'))) || (has('insight_id') && has('ruling')),
  noHeader: 'no header with event_id and either helpfulness or clarity was found.',
};

export async function* readFeedbackFile(
  bytes: Bytes,
  defaults: FeedbackDefaults,
): AsyncGenerator<ReadFeedback & { line: number }> {
  for await (const { line, content } of await readRows(bytes, TABLE_OF_FEEDBACK)) {
    if (content.kind === 'unreadable') yield { kind: 'invalid', line, detail: content.detail };
    else yield { ...readFeedback(content.value, defaults), line };
  }
}
