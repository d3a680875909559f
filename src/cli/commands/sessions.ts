import sessions from '../../queries/questions/sessions.js';
import { commandFor } from '../ask.js';
import { count, excerpt, fixed, printable, table } from '../terminal.js';

export const sessionsCommand = commandFor(sessions, {
  limit: 25,
  table({ rows, total, judge, default_from }) {
    const listed = table(
      [
        'session',
        'ended (UTC)',
        'app',
        'subject',
        'replies',
        'resolution',
        'cause and signals',
        'summary, or first request',
      ],
      rows.map((row) => [
        ...[
          row.session_id,
          row.ended_at.slice(0, 16).replace('T', ' '),
          row.app,
          row.subject_name ?? row.subject,
          row.replies,
          fixed(row.resolution, 2),
        ],
        [row.cause ?? row.reason ?? [], row.signals].flat().join(', ') || null,
        excerpt(row.summary ?? row.request, 90),
      ]),
    );
    const summary = `${rows.length} of ${count(total, 'match', 'matches')}${default_from ? ` since ${default_from}` : ''}, under the judge ${judge}.`;
    return `${listed}\n\n${printable(summary)} \`afterthought session ID\` shows one whole.`;
  },
});
