import { userInfo } from 'node:os';
import { Command } from 'commander';
import { RATED_METRICS, RATING_SCALE, type RatedMetric } from '../../contract/feedback.js';
import {
  describeProgress,
  nextToReview,
  type Progress,
  type QueuedReply,
  type QueueFilter,
} from '../../pipeline/feedback/queue.js';
import { readFeedback } from '../../pipeline/ingest/feedback.js';
import { UsageError } from '../../platform/runtime/errors.js';
import type { Store } from '../../platform/store/store.js';
import { date, invocation, JSON_OPTION, positiveInteger, withStore, type JsonOption } from '../invocation.js';
import { keys } from '../stdin.js';
import { withSubmit, type Submit } from '../submit-feedback.js';
import { print, printable, printJson, quoted, say } from '../terminal.js';

const MAX_NEXT = 5000;

type Options = JsonOption & QueueFilter & { next?: number; rater?: string };
type Scores = Record<RatedMetric, number | null>;
type Answer = Scores | 'undo' | 'quit';

const SKIP: Scores = { helpfulness: null, clarity: null };

export const reviewCommand = new Command('review')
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
  else for (const reply of replies) await print(`${heading(reply)}\n\n${describeConversation(reply)}\n`);
  if (progress) say(describeProgress(progress));
  if (why_empty) say(why_empty);
}

function heading({ app, event_id, day }: QueuedReply): string {
  return printable(`──── ${app} · ${day} · ${event_id} ────`);
}

async function rate(store: Store, submit: Submit, given: QueueFilter, rater: string): Promise<void> {
  const pressed = keys();
  const answered: QueuedReply[] = [];
  let filter = given;
  // An undone reply counts as skipped, so the queue does not offer it again.
  const undone: QueuedReply[] = [];
  let lastTime = 0;

  async function record({ app, event_id }: QueuedReply, scores: Scores): Promise<void> {
    // The latest word holds, so an undo and the rating after it must not have the same time.
    lastTime = Math.max(Date.now(), lastTime + 1);
    const read = readFeedback(
      { kind: 'review', queued: true, app, event_id, rater, ...scores },
      { time: lastTime },
    );
    if (read.kind === 'invalid') throw new UsageError(read.detail);
    await submit([read.feedback]);
  }

  for (;;) {
    const { replies, progress, why_empty } = await nextToReview(store, filter, 1);
    const reply = undone.at(-1) ?? replies[0];
    if (!reply || !progress) return finish(progress, why_empty);
    // One sitting stays with one week, so that its figure comes first and then gets narrower.
    filter = { ...given, app: progress.app, week: progress.week_start, judge: progress.judge };
    await print(
      `\n${heading(reply)}\n\n${describeConversation(reply)}\n\n${printable(describeProgress(progress))}`,
    );
    const answer = await ask(pressed, answered.length > 0);
    if (answer === 'quit') return finish(progress, null);
    if (answer === 'undo') {
      const previous = answered.pop() ?? reply;
      await record(previous, SKIP);
      undone.push(previous);
    } else {
      await record(reply, answer);
      answered.push(reply);
      undone.pop();
    }
  }
}

async function ask(pressed: AsyncIterator<string, void>, canUndo: boolean): Promise<Answer> {
  const scores = { ...SKIP };
  for (const metric of RATED_METRICS) {
    const { question, levels } = RATING_SCALE[metric];
    const choices = levels.map((level, at) => `${at + 1} ${level}`).join('  ');
    await print(`${question}  ${choices}    s skip  u undo  q quit`);
    while (scores[metric] === null) {
      const { value: key = 'q' } = (await pressed.next()) as { value?: string };
      if (key === 'q') return 'quit';
      if (key === 's') return scores;
      if (key === 'u' && metric === 'clarity') return ask(pressed, canUndo);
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

/** Lays out everything that the assistant had before it, and then its reply. */
function describeConversation({
  history,
  context,
  documents,
  tool_calls,
  input_text,
  output_text,
  truncated,
}: QueuedReply): string {
  const part = (title: string, text: string): string => `${printable(title)}\n${quoted(text)}`;
  // Tool calls and their results stand at the end of the history, but came after the request.
  const toolsFrom =
    history.findLastIndex(({ role, content }) => role !== 'tool' && !content.includes('[tool call]')) + 1;
  const turns = history.map(({ role, content }) => part(role, content));
  const calls = tool_calls.map((call) =>
    part(
      `tool ${call.name}${call.failed ? ', which failed' : ''}`,
      `${call.arguments}\n${call.result ?? ''}`,
    ),
  );
  return [
    ...(context ? [part('context', JSON.stringify(context, null, 2))] : []),
    ...turns.slice(0, toolsFrom),
    part('user', input_text ?? ''),
    ...documents.map(({ id, text }) => part(`document ${id ?? ''}`, text)),
    ...(toolsFrom < turns.length ? turns.slice(toolsFrom) : calls),
    part('THE REPLY TO RATE', output_text || '(empty)'),
    ...(truncated ? ['Some of this conversation was left out for length.'] : []),
  ].join('\n\n');
}
