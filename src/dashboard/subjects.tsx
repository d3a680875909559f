import type { VNode } from 'preact';
import type { AnswerOf } from '../queries/question.js';
import type subjects from '../queries/questions/subjects.js';
import type weekly from '../queries/questions/weekly.js';
import { given, here, inView, query } from './address.js';
import { Chart } from './chart.js';
import { Conditions } from './conditions.js';
import { count, day, DAY_MS, percent, score, signed, withInterval } from './format.js';
import { Badge, Card, Empty, Filters, Input, Loaded, Select, Table, type ViewProps } from './parts.js';
import { useAnswer } from './requests.js';

type Subjects = AnswerOf<typeof subjects>;
type Subject = Subjects['rows'][number];

const MAX_ROWS = 200;
const WEEKS_SHOWN = 26;
const WEEK_MS = 7 * DAY_MS;
const ORDERS: Record<string, (row: Subject) => number> = {
  share: ({ share }) => -share,
  helpfulness: ({ helpfulness }) => helpfulness,
  growth: ({ share, earlier_share }) => (earlier_share ?? share) - share,
};

export function SubjectsView({ search, choices, judge }: ViewProps): VNode {
  const answer = useAnswer<Subjects>(
    `api/subjects${query({ ...given('app', 'where', 'from', 'to'), judge, limit: MAX_ROWS })}`,
    60_000,
  );
  const from = search.get('from') ?? answer.data?.default_from ?? null;
  return (
    <>
      <div class="heading">
        <h1>What do people ask about, and how well do we answer?</h1>
      </div>
      <Filters>
        <Input label="From" name="from" type="date" value={from} />
        <Input label="To" name="to" type="date" value={search.get('to')} />
        <Select
          label="Order"
          name="order"
          value={search.get('order')}
          options={[
            ['', 'What to fix first'],
            ['share', 'Most asked'],
            ['helpfulness', 'Lowest helpfulness'],
            ['growth', 'Growing most'],
          ]}
        />
        <Conditions
          {...choices}
          dimensions={choices.dimensions.filter(({ name }) => name !== 'subject')}
          where={search.getAll('where')}
        />
      </Filters>
      <Loaded answer={answer}>
        {({ rows, notes, why_empty, next_offset }) => {
          const opened = rows.find(
            ({ app, subject }) => subject === search.get('subject') && app === search.get('subject_app'),
          );
          const [, rank = () => 0] =
            Object.entries(ORDERS).find(([name]) => name === search.get('order')) ?? [];
          return (
            <>
              {notes.map((note) => (
                <p class="note">{note}</p>
              ))}
              {next_offset !== null && (
                <p class="note">
                  These are the {MAX_ROWS} that cost most. Choose an app to see all of its subjects.
                </p>
              )}
              {opened && <Trend row={opened} from={from} />}
              {why_empty ? (
                <Empty>{why_empty}</Empty>
              ) : (
                <List rows={rows.toSorted((a, b) => rank(a) - rank(b))} from={from} />
              )}
            </>
          );
        }}
      </Loaded>
    </>
  );
}

function repliesOf({ app, subject }: Subject, from: string | null, concern?: string): string {
  const { where = [], to } = given('where', 'to');
  return inView('replies', { app, where: [...where, `subject=${subject}`], from, to, concern });
}

function Bar({ length, tone = '' }: { length: number; tone?: string }): VNode {
  return (
    <svg class={`bar ${tone}`} aria-hidden="true">
      <rect class="track" width="100%" height="100%" rx="3" />
      <rect width={`${100 * length}%`} height="100%" rx="3" />
    </svg>
  );
}

function List({ rows, from }: { rows: Subject[]; from: string | null }): VNode {
  const largest = Math.max(...rows.map(({ share }) => share));
  const hasResolution = rows.some(({ resolution }) => resolution !== null);
  const hasSeveralApps = new Set(rows.map(({ app }) => app)).size > 1;
  return (
    <Card
      title="Subjects"
      aside={<span class="quiet">Change and growth are against the 28 days before.</span>}
    >
      <Table
        head={[
          'Subject',
          'Share of sessions',
          'Helpfulness',
          'Change, like for like',
          "Lowers the app's mean by",
          'Commonest concern',
          ...(hasResolution ? ['Resolution', 'Commonest cause'] : []),
          'Replies',
        ]}
      >
        {rows.map((row) => {
          const {
            app,
            subject,
            name,
            share,
            earlier_share,
            trend,
            helpfulness,
            change,
            low,
            high,
            finding,
            cost,
            concern,
          } = row;
          return (
            <tr key={`${subject} ${app}`} class="stacks">
              <td class="wraps leads">
                <a
                  href={here({ subject, subject_app: app })}
                  onClick={() => scrollTo(0, 0)}
                  dir="auto"
                  title="Show its trend"
                >
                  {name}
                </a>{' '}
                {hasSeveralApps && <bdi class="quiet">{app}</bdi>}{' '}
                {trend && (
                  <Badge>{trend === 'new' ? trend : `growing from ${percent(earlier_share ?? 0)}`}</Badge>
                )}
              </td>
              <td data-label="Share">
                <Bar length={share / largest} /> {percent(share)}
              </td>
              <td data-label="Helpfulness">
                <Bar length={helpfulness} tone={cost / share > 0.1 ? 'bad' : ''} /> {score(helpfulness)}
              </td>
              <td data-label="Change">
                {change === null || finding === 'too little data' ? (
                  <span class="quiet">too little data</span>
                ) : (
                  <span title={withInterval({ value: change, low, high }, signed)}>{signed(change, 2)} </span>
                )}
                {(finding === 'worse' || finding === 'better') && (
                  <Badge tone={finding === 'worse' ? 'bad' : 'good'}>{finding}</Badge>
                )}
              </td>
              <td data-label="Lowers the mean by">{score(cost >= 0.0005 ? cost : null, 3)}</td>
              <td>
                {concern && (
                  <a
                    href={repliesOf(row, from, concern)}
                  >{`${concern} (${percent(row.concern_share ?? 0)})`}</a>
                )}
              </td>
              {hasResolution && (
                <>
                  <td data-label="Resolution">
                    <a href={`${repliesOf(row, from)}&list=sessions`}>{score(row.resolution)}</a>
                  </td>
                  <td>
                    {row.cause && (
                      <a href={`${repliesOf(row, from)}&list=sessions&cause=${row.cause}`}>{row.cause}</a>
                    )}
                  </td>
                </>
              )}
              <td>
                <a href={repliesOf(row, from)}>{count(row.sessions, 'session')}</a>
              </td>
            </tr>
          );
        })}
      </Table>
    </Card>
  );
}

function Trend({ row, from }: { row: Subject; from: string | null }): VNode {
  const { app, judge, subject, name } = row;
  const answer = useAnswer<AnswerOf<typeof weekly>>(
    `api/weekly${query({ app, judge, where: `subject=${subject}`, weeks: WEEKS_SHOWN })}`,
  );
  const actions = (
    <p class="actions">
      <a class="button primary" href={repliesOf(row, from)}>
        Show these replies
      </a>
      <a class="button" href={here({ subject: '', subject_app: '' })}>
        Close
      </a>
    </p>
  );
  return (
    <Card title={`Questions about ${name}`} aside={actions}>
      <Loaded answer={answer}>
        {({ rows }) => (
          <div class="columns">
            {(['Helpfulness', 'Sessions'] as const).map((title) => (
              <div>
                <h2>{title} by week</h2>
                <Chart
                  label={`${title} of ${name} by week`}
                  {...{ height: 170, step: WEEK_MS, tickLead: WEEK_MS / 2 }}
                  points={rows.map(
                    ({
                      week_start,
                      sessions = 0,
                      mean_helpfulness: mean,
                      helpfulness_low: low = null,
                      helpfulness_high: high = null,
                    }) => {
                      const helpfulness = mean == null ? null : { value: mean, low, high };
                      return {
                        at: Date.parse(week_start) + WEEK_MS / 2,
                        estimate:
                          title === 'Sessions' ? { value: sessions, low: null, high: null } : helpfulness,
                        text: `Week of ${day(week_start)}: ${title === 'Sessions' ? count(sessions, 'session') : helpfulness ? withInterval(helpfulness) : 'none'}`,
                      };
                    },
                  )}
                />
              </div>
            ))}
          </div>
        )}
      </Loaded>
    </Card>
  );
}
