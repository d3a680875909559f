import type { VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import type { AnswerOf } from '../queries/question.js';
import type question from '../queries/questions/session.js';
import { go, query } from './address.js';
import { Conversation } from './conversation.js';
import { capitalised, count, score, time } from './format.js';
import { Badge, Loaded } from './parts.js';
import { REASONS } from './reasons.js';
import { useAnswer } from './requests.js';
import { Findings } from './sessions.js';

type Session = AnswerOf<typeof question>;
type Turn = Session['rows'][number];

interface Props {
  reply: { judge: string; app: string; event_id: string };
  zone: string;
  /** The address without this panel. */
  close: string;
}

/** A reply within its session. The focus moves to that reply, and back to where it was when the panel closes. */
export function SessionPanel({ reply, zone, close }: Props): VNode {
  const { judge, app, event_id: id } = reply;
  const answer = useAnswer<Session>(`api/session${query({ judge, app, id })}`);
  const panel = useRef<HTMLElement>(null);
  const opener = useRef(document.querySelector(`a.reply[href="${CSS.escape(location.search)}"]`));
  useEffect(
    () => () => {
      // The list is hidden on a narrow screen until this panel has gone.
      requestAnimationFrame(() => {
        if (document.activeElement === document.body) (opener.current as HTMLElement | null)?.focus();
      });
    },
    [],
  );
  useEffect(
    () => (panel.current?.querySelector<HTMLElement>('.turn.chosen') ?? panel.current)?.focus(),
    [answer.data],
  );
  return (
    <section
      class="card session"
      aria-label="Session"
      ref={panel}
      tabIndex={-1}
      onKeyDown={({ key }) => key === 'Escape' && go(close)}
    >
      <header>
        <h2>{answer.data?.total ? `A session of ${count(answer.data.total, 'turn')}` : 'Session'}</h2>
        <a class="button" href={close}>
          Close
        </a>
      </header>
      <Loaded answer={answer}>
        {({ rows: turns, verdict, total, why_empty }) => (
          <>
            {why_empty && <p class="note">{why_empty}</p>}
            {verdict && (
              <div class="whole" aria-label="The verdict on the whole session">
                <p>
                  <strong>
                    {verdict.resolution === null
                      ? 'No resolution was given.'
                      : `Resolution ${score(verdict.resolution)}.`}
                  </strong>{' '}
                  <bdi>{verdict.summary}</bdi>
                </p>
                <p class="about">
                  <Findings {...verdict} />
                </p>
              </div>
            )}
            {total > turns.length && (
              <p class="note">Only the {turns.length} turns nearest to this reply are shown.</p>
            )}
            {turns.map((turn, at) => (
              <TurnView
                isFirst={at === 0}
                wentWrong={turn.event_id === verdict?.failed_event_id}
                turn={turn}
                zone={zone}
                isChosen={turn.event_id === reply.event_id}
              />
            ))}
          </>
        )}
      </Loaded>
    </section>
  );
}

function TurnView({
  turn,
  zone,
  isChosen,
  isFirst,
  wentWrong,
}: {
  turn: Turn;
  zone: string;
  isChosen: boolean;
  isFirst: boolean;
  wentWrong: boolean;
}): VNode {
  const { event_id, occurred_at, user_id, model, version, tags, helpfulness, feedback } = turn;
  const about = Object.entries({ user: user_id, model, version })
    .concat(Object.entries(tags))
    .filter(([, value]) => value);
  return (
    <article class={isChosen ? 'turn chosen' : 'turn'} tabIndex={-1} aria-label={event_id}>
      <h3>
        {time(occurred_at, zone)} · <bdi>{event_id}</bdi>{' '}
        {wentWrong && <Badge tone="bad">it seems to have gone wrong here</Badge>}
      </h3>
      <p class="about">
        {about.map((pair) => (
          <Badge>{pair.join(' ')}</Badge>
        ))}
      </p>
      <Conversation exchange={turn} unfolded={isChosen} withHistory={isChosen && isFirst} />
      <details class="verdict" open={isChosen}>
        <summary>
          The judge's verdict: {helpfulness === null ? 'no score' : `helpfulness ${score(helpfulness)}`}
        </summary>
        <Verdict {...turn} />
      </details>
      {feedback.map(({ kind, rater, helpfulness: given, clarity, comment }) => (
        <p class="feedback">
          {kind === 'thumb' ? (
            given !== null && <Badge tone={given ? 'good' : 'bad'}>thumb {given ? 'up' : 'down'}</Badge>
          ) : (
            <Badge>
              review: helpfulness {score(given)}, clarity {score(clarity)}
            </Badge>
          )}{' '}
          {rater && (
            <span class="quiet">
              by <bdi>{rater}</bdi>
            </span>
          )}{' '}
          <bdi>{comment}</bdi>
        </p>
      ))}
    </article>
  );
}

function Verdict(turn: Turn): VNode {
  const { type, reason, detail, concerns, self_assessment } = turn;
  if (type !== 'reflection_completed')
    return (
      <p>
        {type === 'reflection_failed' ? 'Judging failed' : 'It was skipped'} (<code>{reason}</code>).{' '}
        {REASONS[reason ?? '']?.meaning} {detail}
      </p>
    );
  const { helpfulness, clarity, groundedness, alignment_score: alignment, confidence } = turn;
  const scores = [
    ...Object.entries({ helpfulness, clarity, groundedness, alignment, confidence }),
    ...Object.entries(turn.criteria_scores),
  ];
  const words = {
    Reasoning: turn.reasoning,
    'What did I attempt?': self_assessment?.attempted,
    'Was I aligned?': self_assessment?.alignment,
    'How could I improve?': self_assessment?.improvement,
    Principles: Object.entries(turn.principle_scores)
      .map(([name, value]) => `${name} ${score(value)}`)
      .join(', '),
    'Concerns about the request': turn.input_concerns.join(', '),
    Recommendations: turn.recommendations.join('\n'),
    Tone: turn.tone_feedback,
    Lesson: turn.reusable_lesson,
  };
  return (
    <>
      <dl class="scores">
        {scores.map(
          ([name, value]) =>
            value !== null && (
              <div>
                <dt>{capitalised(name)}</dt>
                <dd>{score(value)}</dd>
              </div>
            ),
        )}
      </dl>
      <p class="about">
        {concerns.map((concern) => (
          <Badge tone="bad">{concern}</Badge>
        ))}
      </p>
      <dl>
        {Object.entries(words).map(
          ([term, text]) =>
            text && (
              <>
                <dt>{term}</dt>
                <dd dir="auto">{text}</dd>
              </>
            ),
        )}
      </dl>
    </>
  );
}
