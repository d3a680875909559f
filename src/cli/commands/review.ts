import { userInfo } from 'node:os';
import { Command } from 'commander';
import { RATED_METRICS, RATING_SCALE, type RatedMetric } from '../../contract/feedback.js';
import {
  describeProgress,
  nextToReview,
  type Progress,
  type Queued,
  type QueueFilter,
} from '../../pipeline/feedback/queue.js';
import { readFeedback } from '../../pipeline/ingest/feedback.js';
import { UsageError } from '../../platform/runtime/errors.js';
import type { Store } from '../../platform/store/store.js';
import { date, invocation, JSON_OPTION, positiveInteger, withStore, type JsonOption } from '../invocation.js';
import { keys } from '../stdin.js';
import { withSubmit, type Submit } from '../submit-feedback.js';
import { print, printable, printJson, say } from '../terminal.js';
import { describeConversation } from '../transcript.js';

const MAX_NEXT = 5000;

type Options = JsonOption & QueueFilter & { next?: number; rater?: string };
type Scores = Partial<Record<RatedMetric, number | null>>;
type Answer = Scores | 'undo' | 'quit';

const skipOf = (metrics: readonly RatedMetric[]): Scores =>
  Object.fromEntries(metrics.map((metric) => [metric, null]));

export const reviewCommand = new Command('review')
  .option('--sessions', 'rate whole sessions: did the user get what they came for?')
  .option('--app <app>', 'rate only this app')
  .option('--week <date>', 'rate only the week of this date', date)
  .option('--judge <judge>', "rate this judge's replies (default: the one that scored most of the week)")
  .option('--today', "also offer today's replies; use it only if no more will come, as after an import")
  .option('--rater <name>', 'who is rating (default: your login name)')
  .option('--next <count>', 'print this many unrated replies, and ask nothing', positiveInteger)
  .option(...JSON_OPTION)
  .action(async ({ next, json, rater, ...filter }: Options) => {
    if (next !== undefined && next > MAX_NEXT) throw new UsageError(`--next can be at most ${MAX_NEXT}.`);
    const call = invocation();
    if (json || next !== undefined)
      return withStore(call, (store) => printNext(store, filter, next ?? 1, json));
    const review = (store: Store): Promise<void> =>
      withSubmit(call, store, (submit) => rate(store, submit, filter, rater ?? userInfo().username));
    await withStore(call, review, { serve: true });
  });

async function printNext(store: Store, filter: QueueFilter, count: number, json = false): Promise<void> {
  const { replies, progress, why_empty } = await nextToReview(store, filter, count);
  if (json) await printJson(replies);
  else for (const reply of replies) await print(`${describe(reply)}\n`);
  if (progress) say(describeProgress(progress));
  if (why_empty) say(why_empty);
}

async function rate(store: Store, submit: Submit, given: QueueFilter, rater: string): Promise<void> {
  const pressed = keys();
  const metrics = given.sessions ? (['resolution'] as const) : RATED_METRICS;
  const answered: Queued[] = [];
  let filter = given;
  // An undone reply counts as skipped, so the queue does not offer it again.
  const undone: Queued[] = [];
  let lastTime = 0;

  async function record(queued: Queued, scores: Scores): Promise<void> {
    // The latest word holds, so an undo and the rating after it must not have the same time.
    lastTime = Math.max(Date.now(), lastTime + 1);
    const read = readFeedback({ ...queued, rater, ...scores }, { time: lastTime });
    if (read.kind === 'invalid') throw new UsageError(read.detail);
    await submit([read.feedback]);
  }

  for (;;) {
    const { replies, progress, why_empty } = await nextToReview(store, filter, 1);
    const reply = undone.at(-1) ?? replies[0];
    if (!reply || !progress) return finish(progress, why_empty);
    // One sitting stays with one week, so that its figure comes first and then gets narrower.
    filter = { ...given, app: progress.app, week: progress.week_start, judge: progress.judge };
    await print(`\n${describe(reply)}\n\n${printable(describeProgress(progress))}`);
    const answer = await ask(pressed, metrics, answered.length > 0);
    if (answer === 'quit') return finish(progress, null);
    if (answer === 'undo') {
      const previous = answered.pop() ?? reply;
      await record(previous, skipOf(metrics));
      undone.push(previous);
    } else {
      await record(reply, answer);
      answered.push(reply);
      undone.pop();
    }
  }
}

async function ask(
  pressed: AsyncIterator<string, void>,
  metrics: readonly RatedMetric[],
  canUndo: boolean,
): Promise<Answer> {
  const scores = skipOf(metrics);
  for (const metric of metrics) {
    const { question, levels } = RATING_SCALE[metric];
    const choices = levels.map((level, at) => `${at + 1} ${level}`).join('  ');
    await print(`${question}  ${choices}    s skip  u undo  q quit`);
    while (scores[metric] === null) {
      const { value: key = 'q' } = (await pressed.next()) as { value?: string };
      if (key === 'q') return 'quit';
      if (key === 's') return scores;
      if (key === 'u' && metric !== metrics[0]) return ask(pressed, metrics, canUndo);
      if (key === 'u' && canUndo) return 'undo';
      if (/^[1-5]$/.test(key)) scores[metric] = (Number(key) - 1) / 4;
    }
  }
  return scores;
}

async function finish(progress: Progress | null, why: string | null): Promise<void> {
  if (why) say(why);
  if (!progress) return;
  const next = progress.needed === 0 ? ' `afterthought weekly` shows it.' : '';
  await print(printable(describeProgress(progress) + next));
}

function describe(queued: Queued): string {
  const isSession = 'turns' in queued;
  const heading = printable(
    `──── ${queued.app} · ${queued.day} · ${isSession ? queued.session_id : queued.event_id} ────`,
  );
  const turns = isSession
    ? queued.turns.map((turn) => describeConversation(turn, 'assistant'))
    : [describeConversation(queued, 'THE REPLY TO RATE')];
  return [heading, ...turns].join('\n\n');
}
