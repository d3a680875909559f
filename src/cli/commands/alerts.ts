import alerts from '../../queries/questions/alerts.js';
import { commandFor } from '../ask.js';
import { printable } from '../terminal.js';

const TITLES = {
  open: 'Open',
  recovered: 'Recovered',
  ended: 'Ended without a recovery',
  not_watched: 'Not watched',
};

export const alertsCommand = commandFor(alerts, {
  showsNone: true,
  table({ rows }, { state: only, limit, offset }) {
    const linesOf = (row: (typeof rows)[number]): string[] => {
      if (row.state === 'not_watched') return [row.text];
      const { text, state_text, alert_id, url } = row;
      return [
        text,
        ...[state_text, `afterthought compare --alert ${alert_id}`, url].flatMap((line) =>
          line ? `  ${line}` : [],
        ),
      ];
    };
    // Only the whole list shows that a state has no rows.
    const none = (only ?? limit ?? offset) === undefined ? ['None.'] : [];
    const blocks = Object.entries(TITLES).flatMap(([state, title]) => {
      const found = rows.filter((row) => row.state === state).flatMap(linesOf);
      const lines = found.length > 0 ? found : none;
      return lines.length > 0 ? [title, ...lines.map((line) => `  ${printable(line)}`)].join('\n') : [];
    });
    return blocks.join('\n\n');
  },
});
