import type { VNode } from 'preact';
import type { AnswerOf } from '../queries/question.js';
import type question from '../queries/questions/replies.js';
import { given, here, inView, query } from './address.js';
import { Conditions } from './conditions.js';
import { count, score, time } from './format.js';
import { Badge, Empty, Input, Loaded, Select, type ViewProps } from './parts.js';
import { useAnswer } from './requests.js';
import { SessionPanel } from './session.js';

type Replies = AnswerOf<typeof question>;
type ReplyRow = Replies['rows'][number];

const PAGE = 25;
const FILTERS = [
  'alert',
  'app',
  'where',
  'from',
  'to',
  'metric',
  'outcome',
  'reason',
  'concern',
  'min',
  'max',
  'thumb',
  'q',
  'sort',
  'offset',
];
const CLOSED = { event: '', event_app: '' };
/** A new filter starts at the first page. */
const ANEW = { ...CLOSED, offset: '' };

export function RepliesView({ search, choices, judge }: ViewProps): VNode {
  // An alert has its own judge, app and times.
  const scope = search.has('alert') ? { app: '', from: '', to: '' } : { judge };
  const answer = useAnswer<Replies>(`api/replies${query({ ...given(...FILTERS), ...scope, limit: PAGE })}`);
  const { alert, concerns = [], default_from, metric = 'score' } = answer.data ?? {};
  const filter = (
    label: string,
    name: string,
  ): { label: string; name: string; value: string | null; also: typeof ANEW } => ({
    label,
    name,
    value: search.get(name),
    also: ANEW,
  });
  const [event_id, app] = [search.get('event'), search.get('event_app')];
  const sessionJudge = search.has('alert') ? answer.data?.judge : judge;
  return (
    <div class={event_id === null ? 'replies' : 'replies opened'}>
      <div class="heading">
        <h1>{search.has('alert') ? 'The replies behind this alert' : 'Replies'}</h1>
        {FILTERS.some((name) => name !== 'app' && search.has(name)) && (
          <a href={inView('replies')}>Clear the filters</a>
        )}
      </div>
      {alert && (
        <p class="note">
          {alert.text} {alert.state_text} These replies are from {time(alert.since, choices.zone)} to{' '}
          {alert.ended_at === null ? 'now' : `its end on ${time(alert.ended_at, choices.zone)}`}.{' '}
          {answer.data?.notes.join(' ')}{' '}
          {alert.concerns[0] && !search.has('sort') && `Those with ${alert.concerns[0].concern} come first.`}
        </p>
      )}
      <div class="card filters">
        <Input {...filter('Search', 'q')} type="search" />
        {!search.has('alert') && (
          <>
            <Input
              {...filter('From', 'from')}
              type="date"
              value={search.get('from') ?? default_from ?? null}
            />
            <Input {...filter('To', 'to')} type="date" />
          </>
        )}
        <Select {...filter('Concern', 'concern')} options={[['', 'Any'], ...concerns]} />
        <Input {...filter('Score from', 'min')} type="number" />
        <Input {...filter('Score up to', 'max')} type="number" />
        <Select
          {...filter('Thumb', 'thumb')}
          options={[
            ['', 'Any'],
            ['up', 'Up'],
            ['down', 'Down'],
          ]}
        />
        <Select
          {...filter('Outcome', 'outcome')}
          value={search.get('outcome') ?? (metric === 'failure_share' ? 'failed' : 'completed')}
          also={{ ...ANEW, reason: '' }}
          options={[
            ['completed', 'Scored'],
            ['skipped', 'Skipped'],
            ['failed', 'Failed'],
          ]}
        />
        <Select
          {...filter('Order', 'sort')}
          options={[
            ['', `Lowest ${metric}`],
            ['highest', `Highest ${metric}`],
            ['newest', 'Newest'],
          ]}
        />
        {search.has('reason') && (
          <a class="button chip" href={here({ ...ANEW, reason: '' })}>
            {search.get('reason')} ×
          </a>
        )}
        <Conditions {...choices} where={search.getAll('where')} also={ANEW} />
      </div>
      <div class="panes">
        <section class="card list" aria-label="Replies">
          <Loaded answer={answer}>
            {(replies) => <List {...replies} search={search} zone={choices.zone} />}
          </Loaded>
        </section>
        {event_id !== null && app !== null && sessionJudge !== undefined && (
          <SessionPanel
            key={`${app} ${event_id}`}
            reply={{ judge: sessionJudge, app, event_id }}
            zone={choices.zone}
            close={here(CLOSED)}
          />
        )}
      </div>
    </div>
  );
}

function List({
  rows,
  total,
  next_offset,
  search,
  zone,
}: Replies & { search: URLSearchParams; zone: string }): VNode {
  const offset = Number(search.get('offset'));
  const first = <a href={here({ offset: '' })}>First page</a>;
  if (rows.length === 0)
    return <Empty>No reply matches. Try an earlier day or fewer filters. {offset > 0 && first}</Empty>;
  const isOpen = ({ app, event_id }: ReplyRow): boolean =>
    event_id === search.get('event') && app === search.get('event_app');
  return (
    <>
      <p class="quiet" role="status">
        {offset + 1} to {offset + rows.length} of {count(total, 'reply', 'replies')}
      </p>
      <ul class="rows">
        {rows.map((row) => (
          <li key={`${row.app} ${row.event_id}`}>
            <Row row={row} zone={zone} isOpen={isOpen(row)} />
          </li>
        ))}
      </ul>
      <p class="actions">
        {offset > 0 && first}
        {next_offset !== null && (
          <a class="button" href={here({ offset: next_offset })} onClick={() => scrollTo(0, 0)}>
            Next page
          </a>
        )}
      </p>
    </>
  );
}

function Row({ row, zone, isOpen }: { row: ReplyRow; zone: string; isOpen: boolean }): VNode {
  const { event_id, app, model, version, tags, occurred_at, concerns, reason, request, reply, thumb } = row;
  const about = [time(occurred_at, zone), app, model, version, ...Object.values(tags)].filter(Boolean);
  return (
    <a
      class="reply"
      href={here({ event: event_id, event_app: app })}
      aria-current={isOpen ? 'true' : undefined}
    >
      <strong class="figure">{score(row.score)}</strong>
      <div>
        <p class="line" dir="auto">
          {request ?? event_id}
        </p>
        <p class="line quiet" dir="auto">
          {reply === '' ? '(empty)' : (reply ?? 'The text is not kept.')}
        </p>
        <p class="about">
          {concerns.map((concern) => (
            <Badge tone="bad">{concern}</Badge>
          ))}
          {reason && <Badge>{reason}</Badge>}
          {thumb !== null && <Badge tone={thumb ? 'good' : 'bad'}>thumb {thumb ? 'up' : 'down'}</Badge>}
          <span>{about.join(' · ')}</span>
        </p>
      </div>
    </a>
  );
}
