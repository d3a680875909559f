import type { VNode } from 'preact';
import type { AnswerOf } from '../queries/question.js';
import type question from '../queries/questions/replies.js';
import { given, here, inView, query } from './address.js';
import { Conditions } from './conditions.js';
import { DownloadCases } from './download-cases.js';
import { capitalised, count, score, time } from './format.js';
import { Badge, Empty, Filters, Input, Loaded, Pages, Select, type ViewProps } from './parts.js';
import { useAnswer } from './requests.js';
import { SessionPanel } from './session.js';
import { eventOf, SessionFilters, SessionRow, type Sessions } from './sessions.js';

type Replies = AnswerOf<typeof question>;
type ReplyRow = Replies['rows'][number];

const PAGE = 25;
const SHARED = ['alert', 'app', 'where', 'from', 'to', 'min', 'max', 'sort', 'offset'];
const OWN = {
  replies: ['metric', 'outcome', 'reason', 'concern', 'thumb', 'q'],
  sessions: ['cause', 'signal'],
};
const FILTERS = [...SHARED, ...OWN.replies, ...OWN.sessions];
const CLOSED = { event: '', event_app: '' };
/** A new filter starts at the first page. */
const ANEW = { ...CLOSED, offset: '' };

export function RepliesView({ search, choices, judge }: ViewProps): VNode {
  // An alert has its own judge, app and times.
  const scope = search.has('alert') ? { app: '', from: '', to: '' } : { judge };
  const listed = search.get('list') === 'sessions' ? 'sessions' : 'replies';
  const filters = { ...given(...SHARED, ...OWN[listed]), ...scope };
  const answer = useAnswer<Replies | Sessions>(`api/${listed}${query({ ...filters, limit: PAGE })}`);
  const { alert, default_from } = answer.data ?? {};
  const { concerns = [], metric = listed === 'sessions' ? 'resolution' : 'score' } = (answer.data ??
    {}) as Partial<Replies>;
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
        <h1>{search.has('alert') ? `The ${listed} behind this alert` : capitalised(listed)}</h1>
        {FILTERS.some((name) => name !== 'app' && search.has(name)) && (
          <a href={inView('replies', given('list'))}>Clear the filters</a>
        )}
      </div>
      {!alert && search.has('q') && answer.data?.notes.map((note) => <p class="note">{note}</p>)}
      {alert && (
        <p class="note">
          {alert.text} {alert.state_text} These {listed} are from {time(alert.since, choices.zone)} to{' '}
          {alert.ended_at === null ? 'now' : `its end on ${time(alert.ended_at, choices.zone)}`}.{' '}
          {answer.data?.notes.join(' ')}{' '}
          {alert.concerns[0] &&
            listed === 'replies' &&
            !alert.of_sessions &&
            !search.has('sort') &&
            `Those with ${alert.concerns[0].concern} come first.`}
        </p>
      )}
      <Filters>
        <Select
          {...filter('Show', 'list')}
          options={[
            ['', 'Replies'],
            ['sessions', 'Whole sessions'],
          ]}
        />
        {listed === 'replies' && <Input {...filter('Search', 'q')} type="search" />}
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
        <Input {...filter('Score from', 'min')} type="number" />
        <Input {...filter('Score up to', 'max')} type="number" />
        {listed === 'sessions' ? (
          <SessionFilters search={search} also={ANEW} />
        ) : (
          <>
            <Select {...filter('Concern', 'concern')} options={[['', 'Any'], ...concerns]} />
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
          </>
        )}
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
      </Filters>
      <div class="panes">
        <section class="card list" aria-label="Replies">
          <Loaded answer={answer}>
            {(replies) => <List {...replies} listed={listed} search={search} zone={choices.zone} />}
          </Loaded>
          {Boolean(answer.data?.total) && (
            <p class="actions">
              <DownloadCases
                filters={{
                  ...filters,
                  sort: '',
                  offset: '',
                  ...(listed === 'sessions' && { metric: 'session:resolution' }),
                }}
              />
            </p>
          )}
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
  listed,
  search,
  zone,
}: (Replies | Sessions) & { listed: 'replies' | 'sessions'; search: URLSearchParams; zone: string }): VNode {
  const offset = Number(search.get('offset'));
  const first = <a href={here({ offset: '' })}>First page</a>;
  const one = listed === 'replies' ? 'reply' : 'session';
  if (rows.length === 0)
    return (
      <Empty>
        No {one} matches. Try an earlier day or fewer filters. {offset > 0 && first}
      </Empty>
    );
  const isOpen = (app: string, event_id: string): boolean =>
    event_id === search.get('event') && app === search.get('event_app');
  return (
    <>
      <p class="quiet" role="status">
        {offset + 1} to {offset + rows.length} of {count(total, one, listed)}
      </p>
      <ul class="rows">
        {rows.map((row) =>
          'verdict_id' in row ? (
            <li key={row.verdict_id}>
              <SessionRow row={row} zone={zone} isOpen={isOpen(row.app, eventOf(row))} />
            </li>
          ) : (
            <li key={`${row.app} ${row.event_id}`}>
              <Row row={row} zone={zone} isOpen={isOpen(row.app, row.event_id)} />
            </li>
          ),
        )}
      </ul>
      <Pages offset={offset} size={PAGE} next={next_offset} />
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
