import { createInterface } from 'node:readline/promises';
import { Command } from 'commander';
import { Calendar } from '../../contract/week.js';
import { ALL_TIME } from '../../figures/selection.js';
import {
  jobOf,
  needsRescoring,
  planRescore,
  readStoredRange,
  startOfReading,
  type Range,
  type RescorePlan,
} from '../../reflect/rescore.js';
import { UsageError, type Settings } from '../../settings/settings.js';
import { followErasures } from '../../stage/erasures.js';
import { applyStartFrom } from '../../stage/transactions.js';
import { rescoreSubscription, topicName } from '../../topology.js';
import { invocation, JSON_OPTION, withExistingStore, type JsonOption } from '../invocation.js';
import { reflectToEnd, withReflecting } from '../reflect-to-end.js';
import { count, dollars, print, printable, printJson, say, withProgress } from '../terminal.js';

type Options = JsonOption & { from?: string; to?: string; dryRun?: boolean; yes?: boolean };

export const rescoreCommand = new Command('rescore')
  .description('judge past interactions again under the present settings; needs KAFKA_BROKERS')
  .option('--from <date>', 'the first day or time to judge (default: all that the input topic holds)')
  .option('--to <date>', 'the last day or time to judge (default: up to now)')
  .option('--dry-run', 'only say what it would cost')
  .option('--yes', 'do not ask before making paid calls')
  .option(...JSON_OPTION)
  .action(async (options: Options) => {
    const call = invocation();
    const range = rangeOf(options, call.settings);
    // A job runs for hours, so it waits through an outage of the judge as the service does.
    const settings = { ...call.settings, JUDGE_OUTAGE: call.settings.JUDGE_OUTAGE ?? 'pause' };
    await withReflecting({ ...call, settings }, async (reflecting) => {
      const { cluster, policy, signal } = reflecting;
      const source = rescoreSubscription(settings, jobOf(policy, range));
      if ((await cluster.partitionCount(source.topic)) === 0)
        throw new Error(`Topic ${source.topic} does not exist.`);
      const ends = await cluster.offsetRanges(source.topic);
      const stored = await withExistingStore(call, (store) => readStoredRange(store, policy.judge.id, range));
      const erasures = await followErasures(reflecting);
      await erasures.stop();
      const scope = { range, erased: erasures.hashes };
      let counted = 0;
      const plan = await withProgress(
        () => `Counted ${counted} in ${source.topic}`,
        () =>
          planRescore(
            reflecting,
            policy,
            { ...source, ...scope, ends },
            stored,
            (events) => (counted = events),
          ),
      );
      if (options.json) say(describePlan(plan, source.topic));
      else await print(describePlan(plan, source.topic));
      const goesAhead =
        !options.dryRun && plan.to_judge > 0 && (options.yes || !policy.judge.remote || (await confirmed()));
      if (!goesAhead) return options.json ? printJson([plan]) : undefined;

      await applyStartFrom(cluster, { ...settings, START_FROM: startOfReading(range) }, source);
      const only = needsRescoring(policy.judge.id, scope, stored);
      const { completed, failed, skipped } = await reflectToEnd(
        reflecting,
        { ...source, ends, only },
        (tally) => `Judged ${tally.completed + tally.failed} of ${plan.to_judge}`,
      ).catch((error: unknown) => {
        if (signal.aborted) say('To resume, run the same command again.');
        throw error;
      });
      if (options.json) await printJson([{ ...plan, completed, failed, skipped }]);
      else
        await print(
          `Judged ${count(completed, 'interaction')}. The service records the results from ${topicName(settings, 'reflections')}.`,
        );
      if (failed === 0) return;
      say(
        `The judge failed ${failed}. Run \`afterthought redrive\` with the same settings to try them again.`,
      );
      process.exitCode = 1;
    });
  });

function rangeOf({ from, to }: Options, { WEEK_TIMEZONE }: Settings): Range {
  const timeOf = (flag: string, text: string, edge?: 'end'): number => {
    const time = new Calendar(WEEK_TIMEZONE).timeOf(text, edge);
    if (time === undefined)
      throw new UsageError(`${flag}: "${text}" is not a date. Write 2026-03-02, or 2026-03-02T14:00.`);
    return time;
  };
  const range = {
    from: from === undefined ? ALL_TIME.from : timeOf('--from', from),
    until: to === undefined ? ALL_TIME.until : timeOf('--to', to, 'end'),
  };
  if (range.from >= range.until) throw new UsageError('--from must be earlier than --to.');
  return range;
}

function describePlan(plan: RescorePlan, topic: string): string {
  const { in_topic, already_done, to_judge, missing, complete_since, input_tokens, output_tokens, cost_usd } =
    plan;
  const tokens = `about ${String(input_tokens)} input and ${String(output_tokens)} output tokens`;
  const cost =
    input_tokens === null
      ? 'That costs nothing.'
      : cost_usd === null
        ? `That takes ${tokens}. Set JUDGE_INPUT_PRICE and JUDGE_OUTPUT_PRICE to see the cost.`
        : `That will cost about ${dollars(cost_usd)}, for ${tokens}.`;
  const lost = [
    missing &&
      `It no longer holds ${missing} of the ${in_topic + missing} that are stored (${Math.round((100 * missing) / (in_topic + missing))}%), so those cannot be judged again.`,
    complete_since && `It has deleted records from before ${complete_since}.`,
  ].filter(Boolean);
  return [
    `${topic} holds ${count(in_topic, 'interaction')} in this range. ${lost.join(' ') || 'None is known to be missing.'}`,
    already_done > 0 && `${plan.judge} has already judged or failed on ${already_done} of them.`,
    to_judge === 0 ? 'There is nothing to judge.' : `${plan.judge} will judge ${to_judge}. ${cost}`,
  ]
    .flatMap((line) => (line ? printable(line) : []))
    .join('\n');
}

/** A script cannot be asked, so it goes ahead. */
async function confirmed(): Promise<boolean> {
  if (!process.stdin.isTTY) return true;
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await terminal
    .question('Go ahead? [y/N] ')
    .catch(() => '')
    .finally(() => terminal.close());
  return /^y(es)?$/i.test(answer.trim());
}
