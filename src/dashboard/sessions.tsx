// The Replies view's list of whole sessions.
import type { VNode } from 'preact';
import type { AnswerOf } from '../queries/question.js';
import type question from '../queries/questions/sessions.js';
import { here } from './address.js';
import { count, score, time } from './format.js';
import { Badge, Select } from './parts.js';

export type Sessions = AnswerOf<typeof question>;
type Session = Sessions['rows'][number];

const CAUSES = [
  'misunderstood',
  'wrong_answer',
  'missing_knowledge',
  'tool_failed',
  'refused',
  'could_not_act',
  'other',
] as const;
const SIGNALS = ['any', 'repeated_request', 'complained', 'asked_for_person'] as const;

export const eventOf = ({ failed_event_id, last_event_id }: Session): string =>
  failed_event_id ?? last_event_id;

export function SessionFilters({
  search,
  also,
}: {
  search: URLSearchParams;
  also: Record<string, string>;
}): VNode {
  return (
    <>
      <Select
        label="Cause"
        name="cause"
        value={search.get('cause')}
        also={also}
        options={[['', 'Any'], ...CAUSES]}
      />
      <Select
        label="Signal"
        name="signal"
        value={search.get('signal')}
        also={also}
        options={[['', 'With or without'], ...SIGNALS]}
      />
    </>
  );
}

/** The cause, the signals and the reason why the judge failed. */
export function Findings({ cause, signals, reason }: Pick<Session, 'cause' | 'signals' | 'reason'>): VNode {
  return (
    <>
      {[cause ?? [], signals].flat().map((name) => (
        <Badge tone="bad">{name}</Badge>
      ))}
      {reason && <Badge>{reason}</Badge>}
    </>
  );
}

export function SessionRow({ row, zone, isOpen }: { row: Session; zone: string; isOpen: boolean }): VNode {
  const {
    app,
    session_id,
    ended_at,
    replies,
    subject_name,
    model,
    version,
    tags,
    resolution,
    request,
    summary,
  } = row;
  const about = [
    time(ended_at, zone),
    count(replies, 'reply', 'replies'),
    app,
    subject_name,
    model,
    version,
    ...Object.values(tags),
  ];
  return (
    <a
      class="reply"
      href={here({ event: eventOf(row), event_app: app })}
      aria-current={isOpen ? 'true' : undefined}
    >
      <strong class="figure">{score(resolution)}</strong>
      <div>
        <p class="line" dir="auto">
          {request ?? session_id}
        </p>
        <p class="line quiet" dir="auto">
          {summary}
        </p>
        <p class="about">
          <Findings {...row} />
          <span>{about.filter(Boolean).join(' · ')}</span>
        </p>
      </div>
    </a>
  );
}
