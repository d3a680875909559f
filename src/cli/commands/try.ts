import { Command } from 'commander';
import type { Interaction } from '../../contract/interaction.js';
import type { Result } from '../../contract/result.js';
import type { Judge, Prompt } from '../../judges/judge.js';
import { storedScoresOf, type StoredScores } from '../../pipeline/feedback/stored.js';
import { latestReplies } from '../../pipeline/record/look-ups.js';
import { exchangeOf, reflect } from '../../pipeline/reflect/reflect.js';
import { UsageError } from '../../platform/runtime/errors.js';
import { FILE_HELP, judgeRows, rowsWithoutForgotten } from '../input.js';
import {
  invocation,
  JSON_OPTION,
  judgingForCommand,
  positiveInteger,
  stopSignal,
  withExistingStore,
  type Invocation,
  type JsonOption,
} from '../invocation.js';
import {
  count,
  dollars,
  excerpt,
  fixed,
  print,
  printable,
  printJson,
  quoted,
  say,
  table,
} from '../terminal.js';
import { describeInstructions } from '../transcript.js';
import { trySessions } from './try-sessions.js';

const MAX_LAST = 1000;
const EXCERPT_CHARS = 200;

type Options = JsonOption & { last: number; app?: string; showPrompt?: boolean; sessions?: boolean };
type Row = { line: number; interaction: Interaction };
type Trial = Result & StoredScores & { prompt?: Prompt };

export const tryCommand = new Command('try')
  .argument('[file]', `${FILE_HELP} (default: the stored replies)`)
  .option('--last <count>', 'how many of the last replies to judge', positiveInteger, 10)
  .option('--app <app>', 'judge only replies of this app')
  .option('--sessions', 'judge the last whole sessions, in place of single replies')
  .option('--show-prompt', 'also print what is sent to the judge')
  .option(...JSON_OPTION)
  .action(async (file: string | undefined, options: Options) => {
    if (options.last > MAX_LAST)
      throw new UsageError(`--last can be at most ${MAX_LAST}. To judge more, use \`afterthought rescore\`.`);
    const call = invocation();
    const signal = stopSignal();
    // Nothing is kept, so the reasoning can be shown even where results have no text.
    const policy = {
      ...(await judgingForCommand(call, signal)).policy,
      selection: undefined,
      dropText: false,
    };
    if (options.sessions) return trySessions(call, policy, file, options, signal);
    const rows = await (file === undefined ? lastStored(call, options) : lastOfFile(call, file, options));
    const ids = rows.map(({ interaction }) => interaction.event_id);
    const storedScores = await withExistingStore(call, (store) => storedScoresOf(store, ids));
    if (options.showPrompt && !policy.judge.promptFor)
      say('The built-in judge has no prompt. Set JUDGE_URL and JUDGE_MODEL to try an LLM.');

    const trials = judgeRows(
      rows,
      call.settings.JUDGE_CONCURRENCY,
      signal,
      async ({ interaction }): Promise<Trial> => ({
        ...(await reflect(interaction, policy, signal)),
        ...(storedScores?.(interaction) ?? { stored: [], reviews: [] }),
        prompt: options.showPrompt
          ? policy.judge.promptFor?.(exchangeOf(interaction, policy.redact))
          : undefined,
      }),
    );
    const results: Result[] = [];
    for await (const trial of trials) {
      await (options.json ? printJson([trial]) : print(describe(trial, results.length === 0)));
      results.push(trial);
      if (trial.type === 'reflection_failed') process.exitCode = 1;
    }
    const summary = `${policy.judge.id} judged ${count(results.length, 'interaction')}. ${describeCost(results, policy.judge)} Nothing was stored.`;
    if (options.json) say(summary);
    else await print(printable(summary));
  });

async function lastStored(call: Invocation, { last, app }: Options): Promise<Row[]> {
  const stored = (await withExistingStore(call, (store) => latestReplies(store, last, app))) ?? [];
  if (stored.length === 0)
    throw new Error(
      `No reply${app ? ' of this app' : ''} is stored with its text. Name a file of interactions to try.`,
    );
  return stored.map((interaction, at) => ({ line: at + 1, interaction }));
}

async function lastOfFile(call: Invocation, file: string, { last, app }: Options): Promise<Row[]> {
  const rows: Row[] = [];
  let total = 0;
  for await (const row of rowsWithoutForgotten(file, call)) {
    if ((app ?? row.interaction.app) !== row.interaction.app) continue;
    total += 1;
    if (rows.push(row) > last) rows.shift();
  }
  if (total > last) say(`Judging the last ${last} of ${total} interactions. --last changes that.`);
  return rows;
}

/** The instructions are the same for every reply, so only the first trial prints them. */
function describe(trial: Trial, isFirst: boolean): string {
  const { prompt, stored, reviews } = trial;
  const scores = [
    ['now', trial],
    ...stored.map((one) => [`stored, by ${one.judge}`, one] as const),
    ...reviews.map((one) => [`review${one.rater === null ? '' : ` by ${one.rater}`}`, one] as const),
  ] as const;
  const facts = {
    request: excerpt(trial.input_text, EXCERPT_CHARS),
    reply: excerpt(trial.output_text, EXCERPT_CHARS),
    [trial.type === 'reflection_failed' ? 'failed' : 'skipped']: [trial.reason, trial.detail]
      .filter(Boolean)
      .join(': '),
    reasoning: trial.reasoning,
    concerns: trial.concerns.join(', '),
    alignment: fixed(trial.alignment_score),
    grounded: fixed(trial.groundedness),
    criteria: Object.entries(trial.criteria_scores)
      .map(([name, score]) => `${name} ${fixed(score) ?? '-'}`)
      .join(', '),
    cost: trial.input_tokens === null ? null : describeTokens([trial]),
  };
  return [
    prompt && isFirst && describeInstructions(prompt),
    printable(`──── ${trial.app} · ${trial.event_id} ────`),
    prompt && `The prompt:\n${quoted(prompt.user)}`,
    ...Object.entries(facts).map(([name, value]) => value && `${name.padEnd(11)}${printable(value)}`),
    `${table(
      ['', 'helpfulness', 'clarity'],
      scores.map(([source, one]) => [source, fixed(one.helpfulness), fixed(one.clarity)]),
    )}\n`,
  ]
    .filter(Boolean)
    .join('\n');
}

function describeCost(results: readonly Result[], judge: Judge): string {
  if (!judge.promptFor) return 'It costs nothing.';
  if (results.every(({ input_tokens }) => input_tokens === null)) return 'The server counted no tokens.';
  const priced = results.some(({ cost_usd }) => cost_usd !== null);
  return `That took ${describeTokens(results)}.${priced ? '' : ' Set JUDGE_INPUT_PRICE and JUDGE_OUTPUT_PRICE to see the cost.'}`;
}

function describeTokens(results: readonly Result[]): string {
  const total = (field: 'input_tokens' | 'output_tokens' | 'cost_usd'): number =>
    results.reduce((sum, result) => sum + (result[field] ?? 0), 0);
  const price = results.some(({ cost_usd }) => cost_usd !== null)
    ? `, for ${dollars(total('cost_usd'))}`
    : '';
  return `${total('input_tokens')} input and ${total('output_tokens')} output tokens${price}`;
}
