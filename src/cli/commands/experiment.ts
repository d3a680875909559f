import { Command, Option } from 'commander';
import { sum } from 'simple-statistics';
import { costOf, estimateUsage } from '../../judges/judge.js';
import { findingsOf } from '../../pipeline/experiments/findings.js';
import { runTrials, SIDES, type Case, type Side, type Trial } from '../../pipeline/experiments/trials.js';
import { normaliseName } from '../../pipeline/ingest/field-map.js';
import { asText } from '../../pipeline/ingest/values.js';
import { exchangeOf } from '../../pipeline/reflect/reflect.js';
import { UsageError } from '../../platform/runtime/errors.js';
import type { Settings } from '../../platform/settings/settings.js';
import { errorsOf, experimentReport, MARKDOWN, notesOf, TERMINAL } from '../experiment-report.js';
import { rowsOf } from '../input.js';
import {
  invocation,
  JSON_OPTION,
  judgingForCommand,
  positiveInteger,
  stopSignal,
  type JsonOption,
} from '../invocation.js';
import { count, describeEstimate, dollars, print, printJson, say, withProgress } from '../terminal.js';

const LIMITS = { cases: 10_000, repeats: 20, concurrency: 256, timeout: 86_400 };
const BAR_CHARS = 20;
const INTERRUPTED = 130;

type Options = JsonOption &
  Record<Side, string> &
  Record<'repeats' | 'concurrency' | 'timeout', number> & { markdown?: boolean };

export const experimentCommand = new Command('experiment')
  .argument('<file>', 'the cases, as `cases` writes them, or any file of interactions; - for standard input')
  .requiredOption('--baseline <command>', 'the shell command that gives the reply as it is today')
  .requiredOption('--candidate <command>', 'the one that gives it with the fix')
  .option('--repeats <count>', 'how often to run each command on each case', positiveInteger, 1)
  .option('--concurrency <count>', 'how many commands to run at once', positiveInteger, 4)
  .option('--timeout <seconds>', 'how long one run may take', positiveInteger, 120)
  .addOption(new Option('--markdown', 'print the report for a pull request').conflicts('json'))
  .option(...JSON_OPTION)
  .addHelpText(
    'after',
    '\nA command gets a case as JSON on standard input. It prints its reply as text, or as JSON with output_text, tool_calls and documents.\nThe exit status is 1 if the candidate is worse. Nothing is stored or published.',
  )
  .action(async (file: string, options: Options) => {
    const { repeats, concurrency } = options;
    for (const name of ['repeats', 'concurrency', 'timeout'] as const)
      if (options[name] > LIMITS[name]) throw new UsageError(`--${name} can be at most ${LIMITS[name]}.`);
    for (const side of SIDES) if (options[side].trim() === '') throw new UsageError(`--${side} is empty.`);
    const call = invocation();
    const cases = await readCases(file, call.settings);
    const signal = stopSignal();
    const { policy } = await judgingForCommand(call, signal);

    const runs = 2 * repeats * cases.length;
    const { promptFor } = policy.judge;
    const prompts = cases.flatMap(
      ({ interaction }) => promptFor?.(exchangeOf(interaction, policy.redact)) ?? [],
    );
    const usage =
      promptFor &&
      estimateUsage(2 * repeats * sum(prompts.map(({ system, user }) => system.length + user.length)), runs);
    const estimate = {
      input_tokens: null,
      output_tokens: null,
      ...usage,
      cost_usd: costOf(usage, policy.prices),
    };
    say(
      `${policy.judge.id} will judge ${runs} replies to ${count(cases.length, 'case')}. ${describeEstimate(estimate)}`,
    );

    let [done, cost] = [0, 0];
    const onTrial = ({ cost_usd }: Trial): void => void ([done, cost] = [done + 1, cost + (cost_usd ?? 0)]);
    const outcomes = await withProgress(
      () =>
        `${'█'.repeat((BAR_CHARS * done) / runs).padEnd(BAR_CHARS, '░')} ${done} of ${runs} replies${cost > 0 ? `, ${dollars(cost)}` : ''}`,
      () =>
        runTrials(cases, {
          commands: options,
          repeats,
          concurrency,
          timeoutMs: 1000 * options.timeout,
          policy,
          signal,
          onTrial,
        }),
    );

    const findings = findingsOf(outcomes);
    const passes = findings.objections.length === 0 && !signal.aborted;
    const notes = [
      ...(signal.aborted
        ? [
            `It was interrupted. This covers the ${outcomes.length} of ${count(cases.length, 'case')} that were done.`,
          ]
        : []),
      ...(cost > 0 ? [`Judging cost ${dollars(cost)}.`] : []),
      ...notesOf(outcomes, findings),
      ...(passes ? ['The gate passes: the candidate is not clearly worse on any row.'] : []),
    ];
    if (options.json) {
      await printJson(findings.rows);
      say([...notes.map(TERMINAL.sentence), ...errorsOf(outcomes, TERMINAL)].join('\n'));
    } else await print(experimentReport(outcomes, findings, notes, options.markdown ? MARKDOWN : TERMINAL));
    process.exitCode = signal.aborted ? INTERRUPTED : Number(!passes);
  });

/** A gate must not pass on a part of its cases, so one bad row stops it before anything is paid for. */
async function readCases(file: string, settings: Settings): Promise<Case[]> {
  const cases: Case[] = [];
  let leftOut = 0;
  for await (const { interaction, raw } of rowsOf(file, settings, { needsNoReply: true })) {
    const set = Object.entries(raw ?? {}).find(([name]) => normaliseName(name) === 'set')?.[1] as unknown;
    if (interaction.reflect)
      cases.push({
        set:
          asText(set ?? '')
            .trim()
            .toLowerCase() || 'all',
        interaction,
      });
    else leftOut += 1;
    if (cases.length > LIMITS.cases)
      throw new UsageError(`An experiment can have at most ${LIMITS.cases} cases.`);
  }
  if (process.exitCode) throw new UsageError('Mend or remove those rows, and run it again.');
  if (leftOut > 0) say(`Left out ${count(leftOut, 'case')} with reflect: false.`);
  if (cases.length === 0) throw new UsageError('There is no case to run.');
  return cases;
}
