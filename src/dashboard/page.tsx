import { render, type VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import type { Choices } from '../queries/views/responses.js';
import { inView, query, useAddress } from './address.js';
import { CompareView } from './compare.js';
import { HealthView, type Readiness } from './health.js';
import { LessonsView } from './lessons.js';
import { OverviewView } from './overview.js';
import { Card, Loaded, Select } from './parts.js';
import { RepliesView } from './replies.js';
import { useAnswer } from './requests.js';
import { ReviewView } from './review.js';
import { SubjectsView } from './subjects.js';

const VIEWS = {
  overview: OverviewView,
  subjects: SubjectsView,
  compare: CompareView,
  replies: RepliesView,
  review: ReviewView,
  lessons: LessonsView,
};
const TITLES = {
  overview: 'Overview',
  subjects: 'Subjects',
  compare: 'Compare',
  replies: 'Replies',
  review: 'Review',
  lessons: 'Lessons',
  health: 'Health',
};
type View = keyof typeof TITLES;

/** These say where a view is within one app's and one judge's data, so they go when either changes. */
const PLACE = { event: '', event_app: '', offset: '' };

/** Each of the service's checks gives up after four seconds. */
const READINESS_TIMEOUT_MS = 6000;

function Page(): VNode {
  const search = useAddress();
  // The link in an alert has no view, and opens the alert's replies.
  const asked = search.get('view') ?? (search.has('alert') ? 'replies' : '');
  const view = Object.hasOwn(TITLES, asked) ? (asked as View) : 'overview';
  const readiness = useAnswer<Readiness>('readyz', view === 'health' ? 3000 : 10_000, READINESS_TIMEOUT_MS);
  const choices = useAnswer<Choices>(`dashboard/choices${query({ app: search.get('app') })}`, 10_000);

  // The last choices stay while the next ones load or fail, so that no view loses the focus or work in progress.
  const known = useRef<Choices>();
  known.current = choices.data ?? known.current;
  const { apps = [], judges = [] } = known.current ?? {};
  const judge = search.get('judge') ?? judges[0];

  useEffect(() => {
    document.title = `${TITLES[view]} · Afterthought`;
    scrollTo(0, 0);
  }, [view]);
  useEffect(readiness.reload, [view === 'health']);

  const failure = readiness.error ?? readiness.data?.checks.find(({ ok }) => !ok)?.name;
  const Shown = view === 'health' ? undefined : VIEWS[view];
  return (
    <>
      <header class="top">
        <span class="name">Afterthought</span>
        <nav aria-label="Views">
          {Object.entries(TITLES).map(([name, title]) => (
            <a href={inView(name)} aria-current={name === view ? 'page' : undefined}>
              {title}
            </a>
          ))}
        </nav>
        {/* An alert has an app and a judge of its own. */}
        {Shown && judges.length > 0 && !search.has('alert') && (
          <div class="filters">
            <Select
              label="App"
              name="app"
              value={search.get('app')}
              also={{ ...PLACE, view, model: '', a: '', b: '', where: [] }}
              options={[['', 'All apps'], ...apps]}
            />
            <Select
              label="Judge"
              name="judge"
              value={judge ?? ''}
              also={{ ...PLACE, view }}
              options={judges}
            />
          </div>
        )}
      </header>
      {Shown && failure !== undefined && (
        <p class="outage" role="alert">
          {readiness.error ?? `The check of ${failure} fails, so the figures may be behind.`}{' '}
          <a href={inView('health')}>See Health</a>
        </p>
      )}
      <main>
        {Shown ? (
          <Loaded answer={{ ...choices, data: known.current }}>
            {(data) =>
              judge === undefined ? <Welcome /> : <Shown search={search} choices={data} judge={judge} />
            }
          </Loaded>
        ) : (
          <HealthView readiness={readiness} />
        )}
      </main>
    </>
  );
}

function Welcome(): VNode {
  return (
    <Card title="Nothing has been judged yet">
      <p>Send some interactions, and their figures appear here within a minute.</p>
      <pre>afterthought publish conversations.jsonl</pre>
      <p class="quiet">
        If you have sent some, <a href={inView('health')}>Health</a> shows where they are.
      </p>
    </Card>
  );
}

render(<Page />, document.body);
