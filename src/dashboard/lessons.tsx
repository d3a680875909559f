import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { AnswerOf } from '../queries/question.js';
import type question from '../queries/questions/lessons.js';
import type { LessonExample } from '../queries/views/responses.js';
import { given, inView, query } from './address.js';
import { count, number, signed, withInterval } from './format.js';
import { Badge, Empty, Interval, Loaded, Pages, rangeOf, Select, toneOf, type ViewProps } from './parts.js';
import { describeFailure, request, useAnswer } from './requests.js';

const PAGE = 25;
const FINDINGS = { helps: 'helps', harms: 'harms', unknown: 'no finding yet' };

const focus = (field: HTMLElement | null): void => field?.focus();

type Lessons = AnswerOf<typeof question>;
type Lesson = Lessons['rows'][number];

export function LessonsView({ search, judge }: ViewProps): VNode {
  const answer = useAnswer<Lessons>(
    `api/lessons${query({ judge, limit: PAGE, ...given('app', 'state', 'offset') })}`,
  );
  return (
    <>
      <div class="heading">
        <h1>Do the lessons help?</h1>
        <div class="filters">
          <Select
            label="State"
            name="state"
            value={search.get('state')}
            also={{ offset: '' }}
            options={[['', 'Any'], 'active', 'approved', 'retired']}
          />
        </div>
      </div>
      <p class="quiet">
        A lesson's effect is the change in helpfulness between the sessions that were shown it and those from
        which it was withheld. To measure it, give <code>recall</code> a session, and copy its{' '}
        <code>lessons</code> into the interaction.
      </p>
      <Loaded answer={answer}>
        {({ rows, next_offset }) => {
          const range = rangeOf(rows.flatMap(({ effect, low, high }) => [effect, low, high]));
          return (
            <>
              {rows.length === 0 && (
                <Empty>No lesson matches. The judge stores one when it finds something to learn.</Empty>
              )}
              {rows.map((lesson) => (
                <LessonCard key={lesson.insight_id} lesson={lesson} range={range} onRuled={answer.reload} />
              ))}
              <Pages offset={Number(search.get('offset'))} size={PAGE} next={next_offset} />
            </>
          );
        }}
      </Loaded>
    </>
  );
}

function LessonCard({
  lesson,
  range,
  onRuled,
}: {
  lesson: Lesson;
  range: number;
  onRuled: () => void;
}): VNode {
  const { insight_id, summary, app, state, support, users, shared, recalled_by } = lesson;
  const [draft, setDraft] = useState<string>();
  const [failure, setFailure] = useState('');
  const [showsExamples, showExamples] = useState(false);
  const [isSaving, setSaving] = useState(false);
  const [canUndo, setCanUndo] = useState(false);
  async function rule(
    ruling: string,
    body: { text?: string; seen?: string; undone?: true } = {},
  ): Promise<void> {
    setSaving(true);
    try {
      await request(`api/lessons/${insight_id}/${ruling}`, body);
      setDraft(undefined);
      setFailure('');
      setCanUndo(ruling === 'retire' && !body.undone);
    } catch (error) {
      setFailure(describeFailure(error));
    }
    setSaving(false);
    onRuled();
  }
  return (
    <article class={`card lesson ${state}`} aria-label={summary}>
      <div>
        {draft === undefined ? (
          <p class="lead" dir="auto">
            {summary}
          </p>
        ) : (
          <textarea
            aria-label="Wording"
            dir="auto"
            value={draft}
            ref={focus}
            onInput={({ currentTarget }) => setDraft(currentTarget.value)}
          />
        )}
        <p class="about">
          <Badge tone={state === 'approved' ? 'good' : ''}>{state}</Badge>
          <span>
            {app} · from {count(support, 'reply', 'replies')} and {count(users, 'named user')} · recalled by{' '}
            {recalled_by} · {insight_id.slice(0, 12)}
          </span>
        </p>
      </div>
      <Effect lesson={lesson} range={range} />
      <fieldset class="below" disabled={isSaving}>
        {draft === undefined ? (
          <p class="actions">
            <button disabled={state === 'approved'} onClick={() => void rule('approve')}>
              Approve
            </button>
            <button onClick={() => setDraft(summary)}>Edit</button>
            <button disabled={state === 'retired'} onClick={() => void rule('retire')}>
              Retire
            </button>
            {canUndo && <button onClick={() => void rule('retire', { undone: true })}>Undo</button>}
            <button aria-expanded={showsExamples} onClick={() => showExamples(!showsExamples)}>
              Examples
            </button>
          </p>
        ) : (
          <p class="actions">
            <button
              class="primary"
              disabled={[summary, ''].includes(draft.trim())}
              onClick={() => void rule('edit', { text: draft, seen: summary })}
            >
              Save
            </button>
            <button onClick={() => setDraft(undefined)}>Cancel</button>
            <span class="quiet">
              {recalled_by === 'nobody'
                ? `Nobody will get this edit, because ${state === 'retired' ? 'the lesson is retired' : 'no named user supports the lesson'}.`
                : shared
                  ? 'Saving starts the measurement again.'
                  : 'It is not shared, so only the user whose wording this is gets your edit.'}
            </span>
          </p>
        )}
        {failure && (
          <p class="failure" role="alert">
            {failure}
          </p>
        )}
        {isSaving && <p role="status">Saving…</p>}
        {showsExamples && <Examples id={insight_id} />}
      </fieldset>
    </article>
  );
}

function Effect({ lesson, range }: { lesson: Lesson; range: number }): VNode {
  const { effect, low, high, finding, shown_sessions, withheld_sessions } = lesson;
  const sessions = (
    <p class="quiet">
      Shown in {count(shown_sessions, 'session')}, withheld in {number(withheld_sessions)}
    </p>
  );
  if (effect === null)
    return (
      <div class="effect">
        <p class="quiet">Its effect is not measured yet.</p>
        {shown_sessions + withheld_sessions > 0 && sessions}
      </div>
    );
  const estimate = { value: effect, low, high };
  return (
    <div class="effect">
      <p>
        <Badge tone={toneOf(lesson)}>{FINDINGS[finding]}</Badge>{' '}
        <span class="figure">{withInterval(estimate, signed)}</span>
      </p>
      <Interval estimate={estimate} range={range} tone={toneOf(lesson)} />
      {sessions}
    </div>
  );
}

function Examples({ id }: { id: string }): VNode {
  const answer = useAnswer<LessonExample[]>(`dashboard/lesson-examples${query({ id })}`);
  return (
    <Loaded answer={answer}>
      {(examples) => (
        <ul class="rows">
          {examples.map(({ app, event_id, judge, cue }) => (
            <li>
              <a class="line" dir="auto" href={inView('replies', { judge, event: event_id, event_app: app })}>
                {cue || event_id}
              </a>
            </li>
          ))}
        </ul>
      )}
    </Loaded>
  );
}
