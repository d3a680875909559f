import { Command } from 'commander';
import type { Agreement } from '../../feedback/agreement.js';
import {
  calibrate,
  RATING_NAMES,
  ratingsOf,
  type Calibration,
  type RatedVerdict,
  type Ratings,
} from '../../feedback/calibration.js';
import { builtinJudge } from '../../judges/built-in/judge.js';
import { reflect } from '../../reflect/reflect.js';
import { FILE_HELP, reportBadRow, rowsOf, type GoodRow } from '../input.js';
import {
  invocation,
  JSON_OPTION,
  judgingForCommand,
  positiveInteger,
  stopSignal,
  type JsonOption,
} from '../invocation.js';
import { judgeRows } from '../judged-rows.js';
import { fixed, print, printJson, say, table, withProgress } from '../terminal.js';

const NAMES = Object.values(RATING_NAMES).flat().join(', ').replaceAll('-', '');

export const calibrateCommand = new Command('calibrate')
  .description("compare the judge's scores with human ratings; nothing is stored")
  .argument('<file>', `${FILE_HELP}, with ratings under "human"`)
  .option('--limit <rows>', 'stop after this many rated rows', positiveInteger)
  .option(...JSON_OPTION)
  .action(async (file: string, { json, limit = Infinity }: JsonOption & { limit?: number }) => {
    const call = invocation();
    const signal = stopSignal();
    const policy = { ...(await judgingForCommand(call, signal)).policy, selection: undefined };
    const rows = rowsOf(file, call.settings);

    async function* rated(): AsyncGenerator<GoodRow & Ratings> {
      let taken = 0;
      for await (const row of rows) {
        const ratings = ratingsOf(row.raw);
        if (ratings) yield { ...row, ...ratings };
        else reportBadRow(row.line, `human: holds no number named ${NAMES}`);
        if (ratings && ++taken === limit) return;
      }
    }

    const verdicts: RatedVerdict[] = [];
    let failed = 0;
    await withProgress(
      () => `Judged ${verdicts.length + failed}`,
      async () => {
        const results = judgeRows(rated(), call.settings.JUDGE_CONCURRENCY, signal, async (row) => {
          return { row, result: await reflect(row.interaction, policy, signal) };
        });
        for await (const { row, result } of results) {
          const { event_id, helpfulness, clarity, alignment_score, confidence } = result;
          if (helpfulness === null || clarity === null || alignment_score === null || confidence === null) {
            failed += 1;
            say(
              `line ${row.line}: no verdict (${[result.reason, result.detail].filter(Boolean).join(': ')})`,
            );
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
            group: row.group,
            human: row.human,
          });
        }
      },
    ).catch((error: unknown) => {
      if (!signal.aborted) throw error;
      say('Interrupted. The figures are for the rows judged so far.');
      process.exitCode = 1;
    });
    if (verdicts.length < 3)
      throw new Error(`Agreement needs at least 3 rated verdicts, and there are ${verdicts.length}.`);

    const calibrations = calibrate(verdicts);
    if (json)
      return printJson(
        calibrations.map((one) => ({ judge_id: policy.judge.id, without_verdict: failed, ...one })),
      );
    await print(
      `${policy.judge.id} gave a verdict on ${verdicts.length} of ${verdicts.length + failed} rows.\n\n${report(calibrations)}`,
    );
    if (policy.judge === builtinJudge) {
      say(
        '\nThe built-in judge was fitted on HelpSteer, HelpSteer2, OpenAssistant and ExpertQA. On their rows, these figures flatter it.',
      );
    }
  });

function report(calibrations: Calibration[]): string {
  const summary = table(
    [
      'score',
      'rating',
      'rows',
      'Spearman (95% interval)',
      'length baseline',
      'does confidence predict error?',
    ],
    calibrations.map((one) => [
      one.score,
      one.rating,
      one.rows,
      shown(one.judge),
      shown(one.length_baseline),
      predicts(one.confidence_vs_error),
    ]),
  );
  const worst = table(
    ['score', 'event', 'judge', 'confidence', 'people'],
    calibrations.flatMap(({ score, worst }) =>
      worst.map((row) => [
        score,
        row.event_id,
        fixed(row.score),
        fixed(row.confidence),
        +row.rating.toFixed(3),
      ]),
    ),
  );
  return `${summary}\n\nThe worst disagreements, by rank:\n${worst}`;
}

function shown({ spearman, low, high }: Agreement): string {
  return Number.isNaN(spearman)
    ? 'none: one side never varies'
    : `${spearman.toFixed(2)} (${low.toFixed(2)} to ${high.toFixed(2)})`;
}

function predicts(correlation: Agreement): string {
  const answer = correlation.high < 0 ? 'yes' : correlation.low > 0 ? 'no, the reverse' : 'not shown';
  return `${answer}: ${shown(correlation)}`;
}
