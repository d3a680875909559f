// The result of a comparison: like for like and mix as a picture, then the slices and the concerns.
import type { VNode } from 'preact';
import type { AnswerOf } from '../queries/question.js';
import type compare from '../queries/questions/compare.js';
import { inView, query, type Changes } from './address.js';
import { capitalised, describeSlice, number, percent, score, signed, withInterval } from './format.js';
import { Badge, Card, Empty, Interval, Loaded, rangeOf, Table } from './parts.js';
import { useAnswer } from './requests.js';

type Compared = AnswerOf<typeof compare>;
type CompareRow = Compared['rows'][number];

const CONCERN = 'concern:';
const HEADLINES: Record<CompareRow['finding'], string> = {
  worse: 'is worse, like for like',
  better: 'is better, like for like',
  'no clear change': 'shows no clear change, like for like',
  'no clear change in matched sessions':
    'shows no clear change in the sessions that have a match, but others have none',
  'too little data': 'has too little data to compare',
  'not comparable': 'cannot be compared like for like',
};
const CAUSES = { document: 'The document', tool: 'Failures of the tool', failure: "The judge's failure" };

const toneOf = ({ finding }: CompareRow): '' | 'bad' | 'good' =>
  finding === 'worse' ? 'bad' : finding === 'better' ? 'good' : '';

/** What to ask `compare`, what the sides are called, and the filters of Replies that give each side. */
interface Question {
  asked: Changes;
  names: [string, string];
  sides: [Changes | undefined, Changes];
}

export function Comparison(question: Question): VNode {
  const answer = useAnswer<Compared>(`api/compare${query(question.asked)}`);
  return (
    <Loaded answer={answer}>
      {({ rows, causes, notes }) => (
        <>
          {notes.map((note) => (
            <p class="note">{note}</p>
          ))}
          <Split rows={rows.filter(({ metric }) => !metric.startsWith(CONCERN))} names={question.names} />
          {rows[0] && (
            <Slices {...question} rows={rows.filter(({ metric }) => !metric.startsWith(CONCERN))} />
          )}
          {rows[0] && (
            <Concerns
              {...question}
              causes={causes}
              rows={rows.filter(({ metric }) => metric.startsWith(CONCERN))}
            />
          )}
        </>
      )}
    </Loaded>
  );
}

/** The change in the score that got worse by most, or else in a share or the first metric, and the parts that add up to it. */
function Split({ rows, names }: { rows: CompareRow[]; names: Question['names'] }): VNode | null {
  // A score gets worse by falling, and a share such as `struggle` by rising.
  const size = ({ like_for_like }: CompareRow): number => -(like_for_like ?? 0);
  const worse = rows.filter(({ finding }) => finding === 'worse').sort((a, b) => size(b) - size(a));
  const row = worse.find((one) => describeSlice(one) === '') ?? rows[0];
  if (!row) return null;
  const others = [...new Set(worse.filter((one) => one !== row).map(({ metric }) => metric))].map(
    (metric) => {
      const slices = worse
        .filter((one) => one !== row && one.metric === metric)
        .map((one) => (describeSlice(one) ? `for ${describeSlice(one)}` : 'too'));
      return ` ${metric === row.metric ? 'It' : capitalised(metric)} is worse ${slices.join(', and ')}.`;
    },
  );
  const { before, after, change, like_for_like, mix, unmatched, low, high } = row;
  const tone = toneOf(row);
  const bars = [
    {
      title: 'Like for like',
      meaning: 'The same kinds of users got different replies.',
      from: 0,
      size: like_for_like,
      tone: tone || 'accent',
    },
    {
      title: 'Mix',
      meaning: 'Other kinds of users came, or asked other things.',
      from: like_for_like ?? 0,
      size: mix,
      tone: 'people',
    },
    {
      title: 'Unmatched',
      meaning: 'Some sessions have tags or subjects that the other side lacks.',
      from: (like_for_like ?? 0) + (mix ?? 0),
      size: unmatched === 0 ? null : unmatched,
      tone: 'people',
    },
    {
      title: 'The whole change',
      meaning: `From ${score(before, 3)} to ${score(after, 3)}.`,
      from: 0,
      size: change,
      tone: '',
    },
  ];
  const range = rangeOf([change, like_for_like, change - (unmatched ?? 0), low, high]);
  const at = (value: number): string => `${50 + (48 * value) / range}%`;
  return (
    <Card
      title={`From ${names[0]} to ${names[1]}, ${row.metric} ${HEADLINES[row.finding]}.${others.join('')}`}
    >
      <div class="split">
        {bars.map(
          ({ title, meaning, from, size, tone: colour }, n) =>
            size !== null && (
              <>
                <p>
                  <strong>{title}</strong> <span class="quiet">{meaning}</span>
                </p>
                <svg class={`interval ${colour}`} aria-hidden="true">
                  <rect
                    x={at(Math.min(from, from + size))}
                    width={`${(48 * Math.abs(size)) / range}%`}
                    y="15%"
                    height="70%"
                    rx="3"
                  />
                  <line class="zero" x1="50%" x2="50%" y1="0" y2="100%" />
                  {n === 0 && low !== null && high !== null && (
                    <line class="whisker" x1={at(low)} x2={at(high)} y1="50%" y2="50%" />
                  )}
                </svg>
                <p class="figure">
                  {n === 0 ? withInterval({ value: size, low, high }, signed) : signed(size)}
                </p>
              </>
            ),
        )}
      </div>
    </Card>
  );
}

function repliesOf(side: Changes, slice: Record<string, string>, more: Changes): string {
  const { app, ...rest } = slice;
  const where = [side.where ?? [], Object.entries(rest).map((pair) => pair.join('='))].flat().map(String);
  return inView('replies', { ...side, ...(app !== undefined && { app }), where, ...more });
}

function Slices({ rows, names, sides: [first, second] }: Question & { rows: CompareRow[] }): VNode {
  const range = rangeOf(
    rows.flatMap(({ change, like_for_like, low, high }) => [like_for_like ?? change, low, high]),
  );
  return (
    <Card
      title="For whom"
      aside={<span class="quiet">A slice is listed if its change differs from that of the rest.</span>}
    >
      <Table
        head={[
          'Metric',
          'Slice',
          'Finding',
          ...names,
          '',
          'Like for like (95% interval)',
          'Mix',
          'Unmatched',
          'Sessions',
        ]}
      >
        {rows.map((row) => {
          const { metric, slice, like_for_like, mix, unmatched, low, high } = row;
          const tone = toneOf(row);
          const filter = row.of_sessions
            ? { list: 'sessions' }
            : { metric: metric === 'helpfulness' ? '' : metric };
          const estimate = like_for_like === null ? null : { value: like_for_like, low, high };
          return (
            <tr class="stacks">
              <td>{capitalised(metric)}</td>
              <td class="wraps">
                <a href={repliesOf(second, slice, filter)} title="Show these replies">
                  {describeSlice(row) || 'all replies'}
                </a>
              </td>
              <td>
                <Badge tone={tone}>{row.finding}</Badge>
              </td>
              <td data-label={names[0]}>
                {first ? (
                  <a href={repliesOf(first, slice, filter)}>{score(row.before, 3)}</a>
                ) : (
                  score(row.before, 3)
                )}
              </td>
              <td data-label={names[1]}>
                <a href={repliesOf(second, slice, filter)}>{score(row.after, 3)}</a>
              </td>
              <td>{estimate && <Interval estimate={estimate} range={range} tone={tone} />}</td>
              <td data-label="Like for like">{estimate ? withInterval(estimate, signed) : '–'}</td>
              <td data-label="Mix">{mix === null ? '–' : signed(mix)}</td>
              <td data-label="Unmatched">{unmatched === null ? '–' : signed(unmatched)}</td>
              <td data-label="Sessions">
                {number(row.before_sessions)} / {number(row.after_sessions)}
              </td>
            </tr>
          );
        })}
      </Table>
    </Card>
  );
}

function Concerns({ rows, causes, names, sides }: Question & Pick<Compared, 'rows' | 'causes'>): VNode {
  const line = (what: VNode | string, before: number, after: number): VNode => (
    <tr>
      <td class="wraps">{what}</td>
      <td>{percent(before)} of replies</td>
      <td>{percent(after)} of replies</td>
    </tr>
  );
  return (
    <Card title="What grew, like for like">
      {rows.length + causes.length === 0 ? (
        <Empty>No concern, document or failed tool grew by more than chance.</Empty>
      ) : (
        <Table head={['Concern or cause', ...names]}>
          {rows.map(({ metric, before, mix, after }) => {
            const concern = metric.slice(CONCERN.length);
            return line(
              <a href={repliesOf(sides[1], {}, { concern })}>{concern}</a>,
              before + (mix ?? 0),
              after,
            );
          })}
          {causes.map(({ kind, name, before, after }) => line(`${CAUSES[kind]} ${name}`, before, after))}
        </Table>
      )}
    </Card>
  );
}
