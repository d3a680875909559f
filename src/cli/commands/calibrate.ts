import { Command } from 'commander';
import { sum } from 'simple-statistics';
import { builtinJudge } from '../../judges/built-in/judge.js';
import {
  calibrate,
  RATING_NAMES,
  ratingsOf,
  type RatedVerdict,
  type Ratings,
} from '../../pipeline/feedback/calibration.js';
import { reviewedVerdicts } from '../../pipeline/feedback/stored.js';
import { reflect, type ReflectionPolicy } from '../../pipeline/reflect/reflect.js';
import { judgeSession } from '../../pipeline/sessions/verdict.js';
import { UsageError } from '../../platform/runtime/errors.js';
import { calibrationReport } from '../calibration-report.js';
import {
  FILE_HELP,
  judgeRows,
  repliesOf,
  reportBadRow,
  rowsWithoutForgotten,
  type GoodRow,
} from '../input.js';
import {
  invocation,
  JSON_OPTION,
  judgingForCommand,
  positiveInteger,
  stopSignal,
  withStore,
  type Invocation,
  type JsonOption,
} from '../invocation.js';
import { sessionsOf } from '../judge-sessions.js';
import { print, printable, printJson, say, withProgress } from '../terminal.js';

const NAMES = Object.values(RATING_NAMES).flat().join(', ').replaceAll('-', '');

type Options = JsonOption & { limit?: number; app?: string; judge?: string };

/** Without `--limit`, this many of the newest stored reviews are used. More would narrow the intervals very little. */
const STORED_REVIEWS = 2000;
const MIN_ROWS = 3;

export const calibrateCommand = new Command('calibrate')
  .argument('[file]', `${FILE_HELP}, with ratings under "human" (default: the stored reviews)`)
  .option('--limit <rows>', 'stop after this many rated rows', positiveInteger)
  .option('--app <app>', 'use only the stored reviews of this app')
  .option('--judge <judge>', 'use only the stored scores of this judge')
  .option(...JSON_OPTION)
  .action((file: string | undefined, options: Options) => {
    if (file === undefined) return calibrateOnReviews(options);
    if ((options.app ?? options.judge) !== undefined)
      throw new UsageError(
        '--app and --judge choose among the stored reviews, so they cannot go with a file.',
      );
    return calibrateOnFile(file, options);
  });

async function calibrateOnReviews({ json, limit = STORED_REVIEWS, ...filter }: Options): Promise<void> {
  const stored = await withStore(invocation(), (store) => reviewedVerdicts(store, { ...filter, limit }));
  const judges = [...stored].filter(([, verdicts]) => verdicts.length >= MIN_ROWS);
  if (judges.length === 0) {
    const most = Math.max(0, ...[...stored.values()].map(({ length }) => length));
    throw new Error(
      `Agreement needs at least ${MIN_ROWS} reviewed replies, and the store has ${most}. Run \`afterthought review\`, or name a file of rated interactions.`,
    );
  }
  for (const [judge_id, verdicts] of judges) {
    const calibrations = calibrate(verdicts, { sameScale: true });
    if (json) await printJson(calibrations.map((one) => ({ judge_id, without_verdict: 0, ...one })));
    else
      await print(
        `${printable(judge_id)} scored ${verdicts.length} reviewed replies.\n\n${calibrationReport(calibrations)}\n`,
      );
  }
}

async function calibrateOnFile(file: string, { json, limit = Infinity }: Options): Promise<void> {
  const call = invocation();
  const signal = stopSignal();
  const policy = { ...(await judgingForCommand(call, signal)).policy, selection: undefined };
  const rows = rowsWithoutForgotten(file, call);

  async function* rated(): AsyncGenerator<GoodRow & Ratings> {
    let taken = 0;
    for await (const row of rows) {
      const ratings = ratingsOf(row.raw);
      if (ratings) yield { ...row, ...ratings };
      else reportBadRow(row.line, `human: holds no number named ${NAMES}`);
      if (ratings && ++taken === limit) return;
    }
  }

  const isOfSession = ({ human }: Ratings): boolean =>
    RATING_NAMES.resolution.some((name) => human.has(name));
  const whole: (GoodRow & Ratings)[] = [];
  /** A conversation that is rated as a whole is put aside. Its last reply is judged only if that is rated too. */
  async function* ratedReplies(): AsyncGenerator<GoodRow & Ratings> {
    for await (const row of rated()) {
      if (isOfSession(row)) whole.push(row);
      if ([...row.human.keys()].some((name) => !RATING_NAMES.resolution.includes(name))) yield row;
    }
  }

  const verdicts: RatedVerdict[] = [];
  let failed = 0;
  await withProgress(
    () => `Judged ${verdicts.length + failed}`,
    async () => {
      const results = judgeRows(ratedReplies(), call.settings.JUDGE_CONCURRENCY, signal, async (row) => {
        return { row, result: await reflect(row.interaction, policy, signal) };
      });
      for await (const { row, result } of results) {
        const { event_id, helpfulness, clarity, alignment_score, confidence } = result;
        if (helpfulness === null || clarity === null || alignment_score === null || confidence === null) {
          failed += 1;
          say(`line ${row.line}: no verdict (${[result.reason, result.detail].filter(Boolean).join(': ')})`);
          continue;
        }
        const replyLength = row.interaction.output_text.length;
        verdicts.push({
          event_id,
          helpfulness,
          clarity,
          alignment_score,
          confidence,
          replyLength,
          reasoning: result.reasoning,
          group: row.group,
          human: row.human,
        });
      }
      if (whole.length > 0 && !policy.judge.judgeSession) {
        const message =
          'The built-in judge gives a whole conversation no resolution. Set JUDGE_URL and JUDGE_MODEL to calibrate an LLM.';
        if (verdicts.length === 0) throw new UsageError(message);
        return say(message);
      }
      for await (const verdict of sessionVerdicts(call, policy, whole, signal)) {
        if (verdict) verdicts.push(verdict);
        else failed += 1;
      }
    },
  ).catch((error: unknown) => {
    if (!signal.aborted) throw error;
    say('Interrupted. The figures are for the rows judged so far.');
    process.exitCode = 1;
  });
  if (verdicts.length < MIN_ROWS)
    throw new Error(`Agreement needs at least ${MIN_ROWS} rated verdicts, and there are ${verdicts.length}.`);

  const calibrations = calibrate(verdicts);
  if (json)
    return printJson(
      calibrations.map((one) => ({ judge_id: policy.judge.id, without_verdict: failed, ...one })),
    );
  await print(
    `${policy.judge.id} gave a verdict on ${verdicts.length} of ${verdicts.length + failed} rows.\n\n${calibrationReport(calibrations)}`,
  );
  if (policy.judge === builtinJudge) {
    say(
      '\nThe built-in judge was fitted on HelpSteer, HelpSteer2, OpenAssistant and ExpertQA. On their rows, these figures flatter it.',
    );
  }
}

/** Gives undefined for a conversation that gets no resolution. Rows with the same session_id are one conversation. */
async function* sessionVerdicts(
  call: Invocation,
  policy: ReflectionPolicy,
  rated: readonly (GoodRow & Ratings)[],
  signal: AbortSignal,
): AsyncGenerator<RatedVerdict | undefined> {
  const rows: GoodRow[] = [];
  for await (const row of repliesOf(rated, call, {})) rows.push(row);
  const ratings = new Map(rated.map((row) => [row.line, row]));
  const sessions = sessionsOf(rows, policy).map((session) => ({
    ...session,
    line: session.rows.at(-1)?.line ?? 0,
  }));
  yield* judgeRows(sessions, call.settings.JUDGE_CONCURRENCY, signal, async ({ line, replies }) => {
    const { verdict, failure } = await judgeSession(replies, policy, signal);
    const { session_id, resolution, summary } = verdict;
    const { group, human = new Map<string, number>() } = ratings.get(line) ?? {};
    if (resolution === null) {
      say(`line ${line}: no verdict (${failure?.detail ?? 'the judge could not tell'})`);
      return undefined;
    }
    const replyLength = sum(replies.map(({ output_text }) => output_text.length));
    return { event_id: session_id, resolution, reasoning: summary, replyLength, group, human };
  });
}
