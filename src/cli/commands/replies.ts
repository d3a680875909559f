import replies from '../../queries/questions/replies.js';
import { commandFor } from '../ask.js';
import { count, excerpt, fixed, printable, table } from '../terminal.js';

const TEXT_CHARS = 50;

export const repliesCommand = commandFor(replies, {
  limit: 25,
  table({ rows, total, judge, metric, default_from }) {
    const listed = table(
      ['event', 'time (UTC)', 'app', metric, 'concerns', 'request', 'reply'],
      rows.map((row) => [
        row.event_id,
        row.occurred_at.slice(0, 16).replace('T', ' '),
        row.app,
        fixed(row.score),
        row.concerns.join(', ') || row.reason,
        excerpt(row.request, TEXT_CHARS),
        excerpt(row.reply, TEXT_CHARS),
      ]),
    );
    const summary = `${rows.length} of ${count(total, 'match', 'matches')}${default_from ? ` since ${default_from}` : ''}, under the judge ${judge}.`;
    return `${listed}\n\n${printable(summary)} \`afterthought session EVENT\` shows one whole.`;
  },
});
