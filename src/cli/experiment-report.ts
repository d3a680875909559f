// Lays out an experiment's report, for a terminal or as Markdown.
import { scoreOf, SMALL_CHANGE, type Findings } from '../pipeline/experiments/findings.js';
import { SIDES, type Outcome } from '../pipeline/experiments/trials.js';
import { byGroup } from '../platform/runtime/groups.js';
import { count, fixed, printable, quoted, signed, table, type Cell } from './terminal.js';

const EXAMPLES = 3;
/** A smaller change in one case is not worth reading about. */
const MIN_CHANGE = 0.01;

/** Everything that it is given may hold users' text. */
interface Layout {
  heading: (text: string) => string;
  sentence: (text: string) => string;
  table(header: readonly string[], rows: readonly (readonly Cell[])[]): string;
  texts(parts: readonly (readonly [title: string, text: string])[]): string;
}

export const TERMINAL: Layout = {
  heading: (text) => `──── ${text} ────`,
  sentence: printable,
  table,
  texts: (parts) => parts.map(([title, text]) => `${printable(title)}\n${quoted(text)}`).join('\n'),
};

/** The word joiner keeps a forge from making a mention, a reference or a link of what is left. */
const escaped = (text: string): string =>
  printable(text)
    .replace(/[\\`*_[\]<>|~&!$]/g, '\\$&')
    .replace(/[@#]|:(?=\S)|(?<=www)\./gi, '$&\u2060');

export const MARKDOWN: Layout = {
  heading: (text) => `### ${text}`,
  sentence: escaped,
  table: (header, rows) =>
    [header, header.map(() => '---'), ...rows]
      .map((row) => `| ${row.map((cell) => escaped(String(cell ?? '-'))).join(' | ')} |`)
      .join('\n'),
  // Each line of a text starts with a margin, and each title with our own words, so neither can close the fence.
  texts: (parts) => `\`\`\`text\n${TERMINAL.texts(parts)}\n\`\`\``,
};

/** What to know beside the table, with the gate's verdict last. */
export function notesOf(outcomes: readonly Outcome[], { needed, objections }: Findings): string[] {
  const failures = SIDES.flatMap((side) => {
    const trials = outcomes.flatMap((one) => one[side]);
    const [byCommand = 0, byJudge = 0] = [false, true].map(
      (wanted) => trials.filter(({ scores, byJudge = false }) => !scores && byJudge === wanted).length,
    );
    return [
      byCommand > 0 ? `The ${side}'s command failed in ${byCommand} of ${count(trials.length, 'run')}.` : [],
      byJudge > 0 ? `The judge failed on ${byJudge} of the ${side}'s replies.` : [],
    ].flat();
  });
  return [
    ...failures,
    ...needed.map(
      (one) =>
        `The set ${one.set} has too few cases to see a change of ${SMALL_CHANGE} in helpfulness. About ${one.needed} would do, and it has ${one.cases}.`,
    ),
    ...(objections.length > 0 ? [`The gate fails. ${objections.join(' ')}`] : []),
  ];
}

/** Each side's commonest errors. */
export function errorsOf(outcomes: readonly Outcome[], layout: Layout): string[] {
  return SIDES.flatMap((side) => {
    const errors = outcomes.flatMap(({ interaction, ...sides }) =>
      sides[side].flatMap(({ error }) => (error === undefined ? [] : { error, id: interaction.event_id })),
    );
    return byGroup(errors, ({ error }) => error)
      .sort((a, b) => b.length - a.length)
      .slice(0, EXAMPLES)
      .map((same) =>
        layout.texts([
          [
            `The ${side}, in ${count(same.length, 'run')}, such as that of the case ${same[0]?.id ?? ''}`,
            same[0]?.error ?? '',
          ],
        ]),
      );
  });
}

export function experimentReport(
  outcomes: readonly Outcome[],
  findings: Findings,
  notes: readonly string[],
  layout: Layout,
): string {
  const rows = findings.rows.map((row) => [
    ...[row.set, row.metric, row.cases, fixed(row.baseline), fixed(row.candidate), signed(row.change)],
    row.low === null ? null : `${String(signed(row.low))} to ${String(signed(row.high))}`,
    row.finding,
  ]);
  const changes = outcomes.map((outcome) => ({
    outcome,
    change:
      (scoreOf(outcome.candidate, 'helpfulness') ?? NaN) - (scoreOf(outcome.baseline, 'helpfulness') ?? NaN),
  }));
  const changedMost = (sign: number): string[] =>
    changes
      .filter(({ change }) => sign * change >= MIN_CHANGE)
      .sort((a, b) => sign * (b.change - a.change))
      .slice(0, EXAMPLES)
      .map(({ outcome, change }) => layout.texts(partsOf(outcome, change)));
  const sections = {
    'Fell most': changedMost(-1),
    'Rose most': changedMost(1),
    Errors: errorsOf(outcomes, layout),
  };
  return [
    ...(rows.length > 0
      ? [
          layout.table(
            ['set', 'metric', 'cases', 'baseline', 'candidate', 'change', 'interval', 'finding'],
            rows,
          ),
        ]
      : []),
    ...notes.map((note) => layout.sentence(note)),
    ...Object.entries(sections).flatMap(([title, blocks]) =>
      blocks.length > 0 ? [layout.heading(title), ...blocks] : [],
    ),
  ].join('\n\n');
}

/** Of several repeats, it shows the one that is nearest to their mean. */
function partsOf(outcome: Outcome, change: number): [string, string][] {
  const { set, interaction, request } = outcome;
  return [
    [`The case ${interaction.event_id} (${set}) changed by ${String(signed(change))}. The request:`, request],
    ...SIDES.flatMap((side): [string, string][] => {
      const distanceOf = (score = Infinity): number =>
        Math.abs(score - (scoreOf(outcome[side], 'helpfulness') ?? 0));
      const [{ scores, reply, reasoning } = {}] = outcome[side].toSorted(
        (a, b) => distanceOf(a.scores?.helpfulness) - distanceOf(b.scores?.helpfulness),
      );
      return [
        [
          `The ${side}'s reply, with a helpfulness of ${String(fixed(scores?.helpfulness))}:`,
          reply || '(empty)',
        ],
        ...(reasoning ? [['The judge:', reasoning] as [string, string]] : []),
      ];
    }),
  ];
}
