import { element, load, quiet, table, type Child } from './dom.js';
import type { Result } from '../../contract/result.js';
import type { Overview, Pipeline } from './responses.js';

function link(text: string, filters: Record<string, string>): HTMLElement {
  const anchor = element('a', '', text);
  const search = new URLSearchParams({
    ...Object.fromEntries(new URLSearchParams(location.search)),
    ...filters,
  });
  anchor.href = `?${search.toString()}`;
  return anchor;
}

export function alertList({ alerts }: Overview): Child[] {
  if (alerts.length === 0)
    return [quiet('No regression was found. A notice below names any app that is not watched yet.')];
  return alerts.map(({ alert_id, text, lesson, recovered_at }) =>
    element(
      'div',
      recovered_at === null ? 'alert' : 'alert recovered',
      element(
        'p',
        '',
        ...(recovered_at === null
          ? []
          : [element('strong', '', `Recovered on ${recovered_at.slice(0, 10)}. `)]),
        text,
      ),
      element(
        'p',
        '',
        ...(lesson ? [element('strong', '', 'Lesson: '), `${lesson} `] : []),
        link('Show these replies', { alert: alert_id, concern: '' }),
      ),
    ),
  );
}

export function worstList({ worst, judge = '', opened }: Overview, concern: string | null): Child[] {
  const narrowed =
    opened !== null
      ? `The lowest-scoring replies behind this alert: ${opened} `
      : concern && `With ${concern}, in the latest two weeks. `;
  const scope = narrowed
    ? element('p', 'quiet', narrowed, link('Show all', { concern: '', alert: '' }))
    : quiet('The least helpful of the latest two weeks, up to three of a kind.');
  return [
    scope,
    ...(worst.length > 0
      ? worst.map((row) => worstItem(row, judge))
      : [quiet('Nothing matches these filters.')]),
  ];
}

function worstItem(
  { event_id, app, model, occurred_at, helpfulness, concerns, request }: Overview['worst'][number],
  judge: string,
): HTMLElement {
  const body = element('div', '', 'Loading…');
  const tags = concerns.map((concern) => element('span', 'tag', concern));
  const item = element(
    'details',
    '',
    element('summary', '', element('strong', '', `${helpfulness.toFixed(2)} `), ...tags, request ?? event_id),
    body,
  );
  const path = `api/reflections/${encodeURIComponent(event_id)}?${new URLSearchParams({ app, judge }).toString()}`;
  const about = quiet([event_id, app, model, occurred_at].filter(Boolean).join(' · '));
  const open = (): void =>
    void load(body, path, ({ rows }: { rows: Result[] }) => [about, ...rows.map(conversation)]);
  item.addEventListener('toggle', open, { once: true });
  return item;
}

function conversation({
  history,
  input_text,
  output_text,
  self_assessment,
  reusable_lesson,
}: Result): HTMLElement {
  if (input_text === null) return quiet('The text of this conversation is not kept.');
  const entries = [
    ...history.map(({ role, content }) => [`Earlier (${role})`, content]),
    ['Request', input_text],
    ['Reply', output_text || '(empty)'],
    ['What did I attempt?', self_assessment?.attempted],
    ['Was I aligned?', self_assessment?.alignment],
    ['How could I improve?', self_assessment?.improvement],
    ['Lesson', reusable_lesson],
  ];
  return element(
    'dl',
    '',
    ...entries.flatMap(([term, text]) =>
      term && text ? [element('dt', '', term), element('dd', '', text)] : [],
    ),
  );
}

export function insightList({ insights }: Overview): Child[] {
  if (insights.length === 0) return [quiet('No lesson has been stored. Routine exchanges store nothing.')];
  const items = insights.map(({ summary, app, support, confidence }) =>
    element('li', '', summary, quiet(`${app} · support ${support} · confidence ${confidence.toFixed(2)}`)),
  );
  return [element('ol', '', ...items)];
}

export function pipelineView({
  groups,
  dead_letters,
  dead_letters_partial,
  problems,
  notices,
}: Pipeline): Child[] {
  const lags = table(
    ['Group', 'Lag, in offsets'],
    groups.map(({ group, lag }) => [group, String(lag ?? 'no topic yet')]),
  );
  const letters = table(
    ['Dead letters', dead_letters_partial ? 'Among the latest' : 'Not yet redriven'],
    dead_letters.map(({ reason, count }) => [reason, String(count)]),
  );
  return [
    ...problems.map((problem) => element('p', 'failure', `Waiting: ${problem}`)),
    ...notices.map((notice) => element('p', '', `Notice: ${notice}`)),
    element(
      'div',
      'columns',
      element('div', 'scrolls', lags),
      element('div', 'scrolls', dead_letters.length > 0 ? letters : quiet('No dead letter is waiting.')),
    ),
  ];
}
