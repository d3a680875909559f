import replies from '../../queries/questions/replies.js';
import { commandFor } from '../ask.js';
import { count, fixed, printable, table } from '../terminal.js';

const TEXT_CHARS = 50;

const start = (text: string | null): string | null =>
  text && text.length > TEXT_CHARS ? `${text.slice(0, TEXT_CHARS - 1).toWellFormed()}…` : text;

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
        start(row.request),
        start(row.reply),
      ]),
    );
    const summary = `${rows.length} of ${count(total, 'match', 'matches')}${default_from ? ` since ${default_from}` : ''}, under the judge ${judge}.`;
    return `${listed}\n\n${printable(summary)} \`afterthought session EVENT\` shows one whole.`;
  },
});
