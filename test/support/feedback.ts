import { storeFeedback } from '../../src/pipeline/feedback/store-feedback.js';
import { readFeedback } from '../../src/pipeline/ingest/feedback.js';

/** Validates and stores feedback, as Record does. */
export function give(store, items, privacy = {}) {
  const feedback = items.map((item) => {
    const read = readFeedback(item, { time: Date.now() });
    if (read.kind === 'invalid') throw new Error(read.detail);
    return read.feedback;
  });
  return storeFeedback(store, { KEEP_TEXT: true, ...privacy }, feedback);
}
