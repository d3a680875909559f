import type { ComponentChildren, VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Review } from '../queries/views/responses.js';
import { given, go, here, query, type Changes } from './address.js';
import { Conversation } from './conversation.js';
import { Card, Empty, Loaded, Select, type ViewProps } from './parts.js';
import { describeFailure, request, useAnswer } from './requests.js';

/** An undo must come from the rater who gave the rating, even if the name has changed since. */
type Reply = NonNullable<Review['reply']> & { rater?: string };
type Metric = keyof Review['scale'];
type Scores = Partial<Record<Metric, number | null>>;

const metricsOf = (reply: Reply): Metric[] =>
  'turns' in reply ? ['resolution'] : ['helpfulness', 'clarity'];
const scoresOf = (metrics: Metric[], values: number[] = []): Scores =>
  Object.fromEntries(metrics.map((metric, at) => [metric, values[at] ?? null]));
const RATER = 'afterthought.rater';
const BROWSER = 'afterthought.browser';

/** Without a name, a browser still needs one of its own, or one person's rating would replace another's. */
function nameOfBrowser(): string {
  const name = localStorage.getItem(BROWSER) ?? `browser ${Math.random().toString(36).slice(2, 10)}`;
  localStorage.setItem(BROWSER, name);
  return name;
}

export function ReviewView({ search, choices, judge }: ViewProps): VNode {
  const filter = { judge, ...given('app', 'week', 'today', 'sessions') };
  const [rater, setRater] = useState(localStorage.getItem(RATER) ?? '');
  const rename = (name: string): void => {
    localStorage.setItem(RATER, name);
    setRater(name);
  };
  return (
    <>
      <div class="heading">
        <h1>Would people agree?</h1>
        <div class="filters">
          <Select
            label="Rate"
            name="sessions"
            value={search.get('sessions')}
            options={[
              ['', 'Replies'],
              ['true', 'Whole sessions'],
            ]}
          />
          <Select
            label="Week"
            name="week"
            value={search.get('week')}
            options={[['', 'The next in need'], ...choices.weeks.toReversed()]}
          />
          <label>
            <span>Your name</span>
            <input
              value={rater}
              maxLength={100}
              onInput={({ currentTarget }) => rename(currentTarget.value)}
            />
          </label>
          <label class="check">
            <input
              type="checkbox"
              checked={search.has('today')}
              onChange={({ currentTarget }) => go(here({ today: currentTarget.checked ? 'true' : '' }))}
            />{' '}
            Include today
          </label>
        </div>
      </div>
      <Queue key={query(filter)} filter={filter} rater={rater.trim() || nameOfBrowser()} />
    </>
  );
}

function Queue({ filter, rater }: { filter: Changes; rater: string }): VNode {
  // One sitting stays with one week, until that runs out, so that its figure comes first and then gets narrower.
  const [sitting, setSitting] = useState<Changes>({});
  const [round, setRound] = useState(0);
  const [answered, setAnswered] = useState<Reply[]>([]);
  // An undone reply counts as skipped, so the queue does not offer it again.
  const [undone, setUndone] = useState<Reply[]>([]);
  const [failure, setFailure] = useState('');
  // A key can come before the next drawing, so the state alone would be too late.
  const isSaving = useRef(false);
  const [showsSaving, showSaving] = useState(false);
  // The fragment makes each round a request of its own, so that a rated reply does not stay on the screen.
  const answer = useAnswer<Review>(
    `dashboard/review${query({ ...filter, ...sitting, browser: nameOfBrowser() })}#${round}`,
  );
  useLayoutEffect(() => {
    if (answer.data?.reply === null && sitting.week !== undefined) setSitting({});
  }, [answer.data]);
  // A filter that was just changed would otherwise keep the focus, and take the keys.
  useLayoutEffect(() => (document.activeElement as HTMLElement | null)?.closest('select')?.blur(), []);

  async function save(reply: Reply, scores: Scores, then: () => void): Promise<void> {
    if (isSaving.current) return;
    showSaving((isSaving.current = true));
    try {
      await request('api/feedback', {
        kind: 'review',
        queued: true,
        app: reply.app,
        ...('turns' in reply
          ? { session_id: reply.session_id, started_at: reply.started_at }
          : { event_id: reply.event_id }),
        rater: reply.rater ?? rater,
        ...scores,
      });
      const progress = answer.data?.progress;
      if (progress) setSitting({ app: progress.app, week: progress.week_start });
      then();
      setFailure('');
      setRound(round + 1);
      scrollTo(0, 0);
    } catch (error) {
      setFailure(describeFailure(error));
    } finally {
      showSaving((isSaving.current = false));
    }
  }
  const rate = (reply: Reply, scores: Scores): Promise<void> =>
    save(reply, scores, () => {
      setAnswered([...answered, { rater, ...reply }]);
      setUndone(undone.slice(0, -1));
    });
  const previous = answered.at(-1);
  const undo =
    previous &&
    (() =>
      save(previous, scoresOf(metricsOf(previous)), () => {
        setAnswered(answered.slice(0, -1));
        setUndone([...undone, previous]);
      }));

  return (
    <Loaded answer={answer}>
      {({ reply: next, progress, scale, why_empty }) => {
        const reply = undone.at(-1) ?? next;
        const failed = failure && (
          <p class="failure" role="alert">
            {failure}
          </p>
        );
        return (
          <div class="review">
            {progress && (
              <div class="progress">
                <progress
                  aria-label="Ratings toward a figure"
                  value={progress.ratings}
                  max={progress.ratings + progress.needed}
                />
                <p role="status">
                  {progress.text} {progress.figure}
                </p>
              </div>
            )}
            {reply ? (
              <>
                <Card
                  title={'turns' in reply ? 'Rate the whole session' : 'Rate the last reply'}
                  aside={
                    <span class="quiet">The judge's scores are hidden, so that they cannot sway you.</span>
                  }
                >
                  {('turns' in reply ? reply.turns : [reply]).map((turn) => (
                    <Conversation exchange={turn} unfolded />
                  ))}
                </Card>
                <Keys
                  key={round}
                  scale={scale}
                  metrics={metricsOf(reply)}
                  onRate={(scores) => rate(reply, scores)}
                  onUndo={undo}
                  isSaving={() => isSaving.current}
                  showsSaving={showsSaving}
                >
                  {failed}
                </Keys>
              </>
            ) : (
              <Empty>
                {why_empty}{' '}
                {undo && (
                  <button disabled={showsSaving} onClick={() => void undo()}>
                    Undo the last rating
                  </button>
                )}{' '}
                <span role="alert">{failure}</span>
              </Empty>
            )}
          </div>
        );
      }}
    </Loaded>
  );
}

function Keys({
  scale,
  metrics,
  onRate,
  onUndo,
  isSaving,
  showsSaving,
  children,
}: {
  scale: Review['scale'];
  metrics: Metric[];
  onRate: (scores: Scores) => Promise<void>;
  onUndo?: () => Promise<void>;
  isSaving: () => boolean;
  showsSaving: boolean;
  children: ComponentChildren;
}): VNode {
  const [answers, setAnswers] = useState<number[]>([]);
  // Two keys can come before the next drawing.
  const latest = useRef(answers);
  function press(key: string): void {
    if (isSaving()) return;
    const values = /^[1-5]$/.test(key) ? [...latest.current, (Number(key) - 1) / 4] : undefined;
    if (key === 'u' && latest.current.length === 0) void onUndo?.();
    else if (key === 'u') setAnswers((latest.current = []));
    else if (values && values.length < metrics.length) setAnswers((latest.current = values));
    else if (values || key === 's') void onRate(scoresOf(metrics, values ?? latest.current));
  }
  useLayoutEffect(() => {
    const listen = ({ key, target, repeat, ctrlKey, metaKey, altKey }: KeyboardEvent): void => {
      const isTyping = (target as Element).matches('select, input:not([type=checkbox])');
      if (!(isTyping || repeat || ctrlKey || metaKey || altKey)) press(key.toLowerCase());
    };
    addEventListener('keydown', listen);
    return () => removeEventListener('keydown', listen);
  });
  const { question, levels } = scale[metrics[answers.length] ?? 'helpfulness'];
  // The second half of a double click would answer the next question.
  const button = (key: string, label: string, isOff = false): VNode => (
    <button onClick={({ detail }) => detail < 2 && press(key)} disabled={isOff || showsSaving}>
      <kbd>{key.toUpperCase()}</kbd> {label}
    </button>
  );
  return (
    <div class="card keys">
      <h2 aria-live="polite">{showsSaving ? 'Saving…' : question}</h2>
      <p class="actions">
        {levels.map((level, at) => button(String(at + 1), level))}
        {button('s', 'Skip')}
        {button('u', 'Undo', !onUndo && answers.length === 0)}
      </p>
      {children}
    </div>
  );
}
