import { readFeedback, type FeedbackDefaults, type ReadFeedback } from '../feedback.js';
import { listNames } from '../values.js';
import { readRows, type Expected, type Source } from './rows.js';

const TABLE_OF_FEEDBACK: Expected = {
  isHeader: (has) =>
    (has('event_id') && (has('helpfulness') || has('clarity'))) || (has('insight_id') && has('ruling')),
  describeLack: (found) =>
    `It needs event_id, and either helpfulness or clarity.${found.length > 0 ? ` Found ${listNames(found)}.` : ''}`,
};

export async function* readFeedbackFile(
  source: Source,
  defaults: FeedbackDefaults,
): AsyncGenerator<ReadFeedback & { line: number }> {
  for await (const { line, content } of await readRows(source, TABLE_OF_FEEDBACK)) {
    if (content.kind === 'unreadable') yield { kind: 'invalid', line, detail: content.detail };
    else yield { ...readFeedback(content.value, defaults), line };
  }
}
