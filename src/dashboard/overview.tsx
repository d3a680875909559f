import type { ComponentChildren, VNode } from 'preact';
import type { Incident, Overview, TopLesson, Week } from '../queries/views/responses.js';
import { inView, query } from './address.js';
import { count, day, dollars, number, percent, score, withInterval } from './format.js';
import { Incidents } from './incidents.js';
import { Card, Empty, Loaded, Select, Table, type ViewProps } from './parts.js';
import { REASONS } from './reasons.js';
import { useAnswer } from './requests.js';
import { estimateOf, Trends } from './trends.js';

const REFRESH_MS = 60_000;

export function OverviewView({ search, choices, judge }: ViewProps): VNode {
  const scope = { judge, app: search.get('app'), model: search.get('model') };
  const period = search.get('period') === 'week' ? 'week' : 'day';
  const overview = useAnswer<Overview>(`dashboard/overview${query({ ...scope, period })}`, REFRESH_MS);
  const incidents = useAnswer<Incident[]>(`dashboard/incidents${query(scope)}`, REFRESH_MS);
  const lessons = useAnswer<TopLesson[]>(`dashboard/top-lessons${query(scope)}`, 5 * REFRESH_MS);
  const models = choices.dimensions.find(({ name }) => name === 'model')?.values ?? [];
  const [open = [], ended = []] = [true, false].map((isOpen) =>
    incidents.data?.filter(({ ended_at }) => isOpen === (ended_at === null)),
  );
  return (
    <>
      <div class="heading">
        <h1>{overview.data?.summary ?? 'Overview'}</h1>
        <div class="filters">
          <Select label="Model" name="model" value={scope.model} options={[['', 'All models'], ...models]} />
          <Select
            label="By"
            name="period"
            value={period}
            options={[
              ['day', 'Day'],
              ['week', 'Week'],
            ]}
          />
        </div>
      </div>
      {incidents.error && !overview.error ? (
        <Loaded answer={incidents}>{() => null}</Loaded>
      ) : (
        <Incidents incidents={open} zone={choices.zone} />
      )}
      <Loaded answer={overview}>
        {(data) =>
          data.trend.length === 0 ? (
            <Empty>Nothing matches these filters.</Empty>
          ) : (
            <>
              <Tiles {...data} isOfModel={scope.model !== null} />
              <Trends zone={choices.zone} overview={data} period={period} incidents={[...open, ...ended]} />
              <Incidents incidents={ended} zone={choices.zone} />
              <div class="columns">
                <Unscored {...data} model={scope.model} />
                <Card title="Commonest lessons" aside={<a href={inView('lessons')}>All lessons</a>}>
                  <Loaded answer={lessons}>{(rows) => <TopLessons rows={rows} />}</Loaded>
                </Card>
              </div>
            </>
          )
        }
      </Loaded>
    </>
  );
}

function Tile({
  title,
  value,
  children,
}: {
  title: string;
  value: string;
  children: ComponentChildren;
}): VNode {
  return (
    <div class="card tile">
      <h2>{title}</h2>
      <strong>{value}</strong>
      <p class="quiet">{children}</p>
    </div>
  );
}

function Tiles({ weeks, thumbs, simulated, isOfModel }: Overview & { isOfModel: boolean }): VNode | null {
  const latest = weeks.at(-1);
  if (!latest) return null;
  const { figures } = latest;
  const judged = estimateOf('helpfulness', figures);
  const rated = weeks.findLast(({ corrected }) => corrected.helpfulness);
  const corrected = rated?.corrected.helpfulness;
  const mark = simulated ? ' (simulated)' : '';
  const ofApps = 'It is kept for whole apps, and not for a model.';
  return (
    <div class="tiles">
      <Tile title="Helpfulness, by the judge" value={score(judged?.value)}>
        {judged && judged.low !== null && `${score(judged.low)} to ${score(judged.high)}, `}week of{' '}
        {day(latest.start)}
      </Tile>
      <Tile title={`On people's scale${mark}`} value={score(corrected?.value)}>
        {corrected ? (
          <span title={withInterval(corrected)}>
            {score(corrected.low)} to {score(corrected.high)}, week of {day(rated.start)}
            {rated !== latest && `, when the judge said ${score(rated.figures.mean_helpfulness)}`}
          </span>
        ) : isOfModel ? (
          ofApps
        ) : (
          <a href={inView('review')}>Rate 30 replies of each app to get it</a>
        )}
      </Tile>
      {latest.sessions && <ResolutionTile weeks={weeks} {...latest.sessions} start={latest.start} />}
      <Tile
        title={`Thumbs up${thumbs.count > 0 ? `, of ${number(thumbs.count)}` : ''}${mark}`}
        value={thumbs.share_up === null ? '–' : percent(thumbs.share_up)}
      >
        {thumbs.count > 0 ? (
          <a href={inView('replies', { thumb: 'down', from: latest.start })}>See the thumbs down</a>
        ) : isOfModel ? (
          ofApps
        ) : (
          'No user sent a thumb in this week.'
        )}
      </Tile>
      <Tile title="Replies scored" value={number(figures.completed)}>
        {number(figures.skipped)} skipped, {number(figures.failed)} failed
      </Tile>
      <Tile
        title="Cost of judging"
        value={
          figures.cost_usd === null
            ? '–'
            : dollars(figures.cost_usd + (latest.sessions?.session_cost_usd ?? 0))
        }
      >
        {figures.cost_usd === null
          ? 'The judge is free, or has no prices set.'
          : `week of ${day(latest.start)}`}
      </Tile>
    </div>
  );
}

function ResolutionTile({
  weeks,
  start,
  mean_resolution,
  struggle_share,
  ended_sessions,
}: NonNullable<Week['sessions']> & Pick<Overview, 'weeks'> & { start: string }): VNode {
  const rated = weeks.findLast(({ corrected }) => corrected.resolution);
  const corrected = rated?.corrected.resolution;
  return (
    <Tile
      title={mean_resolution === null ? 'Resolution, by people' : 'Resolution, by the judge'}
      value={score(mean_resolution ?? corrected?.value)}
    >
      <a href={inView('replies', { list: 'sessions', from: start })}>
        {percent(struggle_share ?? 0)} of {count(ended_sessions, 'session')} show a struggle
      </a>
      <br />
      {corrected ? (
        `People say ${withInterval(corrected)}, week of ${day(rated.start)}`
      ) : (
        <a href={inView('review', { sessions: 'true' })}>Rate 30 sessions of each app</a>
      )}
    </Tile>
  );
}

function Unscored({ unscored, weeks, model }: Overview & { model: string | null }): VNode {
  const from = weeks.at(-1)?.start ?? '';
  return (
    <Card title={`Not scored in the week of ${day(from)}`}>
      {unscored.length === 0 ? (
        <Empty>Every event of this week has a score.</Empty>
      ) : (
        <>
          <Table head={['Events', 'Reason', 'Meaning']}>
            {unscored.map(({ type, reason, count: events }) => {
              const outcome = type.replace('reflection_', '');
              return (
                <tr>
                  <td>
                    <a href={inView('replies', { outcome, reason, from, where: model && `model=${model}` })}>
                      {number(events)} {outcome}
                    </a>
                  </td>
                  <td>
                    <code>{reason}</code>
                  </td>
                  <td class="wraps">{REASONS[reason]?.meaning}</td>
                </tr>
              );
            })}
          </Table>
          <p class="quiet">
            These count in no mean. A skipped event was never sent to the judge. A failed one is also a dead
            letter, and <a href={inView('health')}>Health</a> says how to mend it.
          </p>
        </>
      )}
    </Card>
  );
}

function TopLessons({ rows }: { rows: TopLesson[] }): VNode {
  if (rows.length === 0) return <Empty>No lesson has been stored for these filters.</Empty>;
  return (
    <ul class="rows">
      {rows.map(({ summary, app, support }) => (
        <li>
          <p dir="auto">{summary}</p>
          <p class="quiet">
            {app} · from {count(support, 'reply', 'replies')}
          </p>
        </li>
      ))}
    </ul>
  );
}
