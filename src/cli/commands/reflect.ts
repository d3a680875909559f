import { setTimeout as sleep } from 'node:timers/promises';
import { Command } from 'commander';
import type { Judging } from '../../app.js';
import { userHash } from '../../contract/ids.js';
import type { Result } from '../../contract/result.js';
import { Calendar } from '../../contract/week.js';
import { readAlerts } from '../../pipeline/alerts/alerts.js';
import { asBackfill } from '../../pipeline/alerts/backfills.js';
import { Watcher } from '../../pipeline/alerts/watcher.js';
import { readErasures } from '../../pipeline/erased.js';
import { storeFeedback } from '../../pipeline/feedback/store-feedback.js';
import { refreshFigures, weekStates } from '../../pipeline/figures/refresh.js';
import { rulingsOnHarm } from '../../pipeline/learning/lessons.js';
import { storeUnlessErased } from '../../pipeline/record/store-results.js';
import { Reflector } from '../../pipeline/reflect/reflector.js';
import { queueReplies } from '../../pipeline/sessions/queue.js';
import { readSubjectProgress, weeksWaiting } from '../../pipeline/subject-progress.js';
import { SubjectFinder } from '../../pipeline/subjects/finder.js';
import { readPositions } from '../../pipeline/watermark.js';
import { isBug, messageOf } from '../../platform/runtime/errors.js';
import { dashboardUrl, findsSubjects } from '../../platform/settings/settings.js';
import type { Store } from '../../platform/store/store.js';
import { pinWeekTimezone } from '../../platform/store/week-timezone.js';
import { topicName } from '../../topology.js';
import {
  FILE_HELP,
  judgeRows,
  LAST_REPLY_OPTION,
  repliesOf,
  rowsOf,
  type GoodRow,
  type Rows,
} from '../input.js';
import {
  invocation,
  JSON_OPTION,
  judgingForCommand,
  stopSignal,
  withStore,
  type Invocation,
  type JsonOption,
} from '../invocation.js';
import { judgeQueued } from '../judge-sessions.js';
import { count, fixed, print, printJson, say, SHOWING_PROGRESS, table, withProgress } from '../terminal.js';
import { printWeekly } from './weekly.js';

const BATCH_RESULTS = 1000;
const BATCH_MS = 2000;
/** Of a file with more replies, only the worst few are listed. */
const [MAX_LISTED, WORST_LISTED] = [50, 10];

export const reflectCommand = new Command('reflect')
  .argument('<file>', FILE_HELP)
  .option(...LAST_REPLY_OPTION)
  .option(...JSON_OPTION)
  .action(async (file: string, { json, lastReply }: JsonOption & { lastReply?: boolean }) => {
    const call = invocation();
    const rows = rowsOf(file, call.settings);
    const listing = new Listing();
    await withStore(call, async (store) => {
      const started = new Date().toISOString();
      await reflectRows(call, store, repliesOf(rows, call, { lastReply }, store), stopSignal(), {
        onStored: json ? printJson : (results) => listing.add(results),
      }).finally(() => listing.print());
      for (const { text, state_text, raised_at } of await readAlerts(store))
        if (raised_at >= started) say(`Alert: ${text} ${state_text}`);
      if (json) return;
      await print('');
      await printWeekly({ store, settings: call.settings });
    });
  });

/** Runs Reflect, Record and Aggregate without Kafka. Calls `onStored` after each batch is stored. */
export async function reflectRows(
  call: Invocation,
  store: Store,
  rows: Rows,
  signal: AbortSignal,
  {
    onStored,
    judging,
    judgesSessions = true,
  }: {
    onStored?: (results: Result[]) => Promise<void> | void;
    judging?: Judging;
    judgesSessions?: boolean;
  } = {},
): Promise<void> {
  const { settings } = call;
  await pinWeekTimezone(store, settings.WEEK_TIMEZONE);
  const calendar = new Calendar(settings.WEEK_TIMEZONE);
  const erased = await readErasures(store);
  judging ??= await judgingForCommand(call, signal);
  const { policy, llm, embedder } = judging;
  judgesSessions &&= settings.SESSION_IDLE_MINUTES !== 'off';
  const reflector = new Reflector(policy);
  const tally = { done: 0, failed: 0, copies: 0, erased: 0, namesLessons: false };

  async function judge({ line, interaction }: GoodRow): Promise<Result | undefined> {
    // No judge sees a skipped event. Its result is then left out of the store, which notes the event as erased.
    const wanted = erased.has(userHash(interaction.user_id))
      ? { ...interaction, reflect: false }
      : interaction;
    const result = await reflector.reflect(wanted, { partition: 0, offset: line }, signal);
    if (!result) tally.copies += 1;
    return result;
  }

  let batch: Result[] = [];
  let flushed = Date.now();
  async function flush(): Promise<void> {
    const results = batch;
    [batch, flushed] = [[], Date.now()];
    const stored = await storeUnlessErased(store, calendar, results);
    if (judgesSessions) await queueReplies(store, calendar, stored, policy.judge.id);
    tally.erased += results.length - stored.length;
    if (stored.length > 0) await onStored?.(stored);
  }

  async function judgeAll(): Promise<void> {
    for await (const result of judgeRows(rows, settings.JUDGE_CONCURRENCY, signal, judge)) {
      if (!result) continue;
      tally.done += 1;
      tally.namesLessons ||= result.lessons.shown.length + result.lessons.withheld.length > 0;
      if (result.type === 'reflection_failed') tally.failed += 1;
      if (batch.push(result) >= BATCH_RESULTS || Date.now() - flushed > BATCH_MS) await flush();
    }
  }

  const model = findsSubjects(settings) && (await embedder());
  const finder = model && new SubjectFinder({ store, calendar, embedder: model, llm, signal });
  const findSubjects = async (): Promise<void> => {
    if (finder) await catchUpWith(finder, store, signal);
  };

  try {
    await asBackfill(
      (work) => work(store),
      policy.judge.id,
      async () => {
        await withProgress(() => `Reflected on ${tally.done}`, judgeAll).finally(flush);
        if (judgesSessions) await judgeQueued(call, { store, policy, signal });
        await findSubjects();
      },
    );
  } finally {
    // With a broker, more events may be on their way, so closing weeks is left to the service.
    await refreshFigures(
      store,
      calendar,
      settings.WEEK_GRACE_HOURS,
      (due) => (settings.KAFKA_BROKERS ? [] : due),
      SHOWING_PROGRESS,
    );
    // That refresh has changed the weeks' revisions, which would otherwise look like sessions without a subject.
    if (!signal.aborted) await findSubjects();
    // If the service fills this store, it may be working off a backlog, and only it knows which hours are complete.
    const isFedByKafka =
      settings.KAFKA_BROKERS && (await readPositions(store, topicName(settings, 'reflections'))).size > 0;
    if (!isFedByKafka) await new Watcher(store, dashboardUrl(settings)).check();
    // With a broker, rulings travel on its topic, so they are left to the service too.
    const rulings = settings.KAFKA_BROKERS || !tally.namesLessons ? [] : await rulingsOnHarm(store);
    await storeFeedback(store, settings, rulings);
    for (const { insight_id, comment } of rulings)
      say(`Retired the lesson ${String(insight_id)}. ${String(comment)}`);
  }
  if (tally.copies > 0) say(`Skipped ${count(tally.copies, 'row')} whose event_id came earlier in the file.`);
  if (tally.erased > 0) say(`Left out ${count(tally.erased, 'row')} of forgotten users.`);
  if (tally.failed > 0) {
    say(`The judge failed ${tally.failed} of ${count(tally.done, 'interaction')}.`);
    process.exitCode = 1;
  }
}

/** A running service's role does this itself, and is waited for. A failure leaves the subjects to the next run. */
async function catchUpWith(finder: SubjectFinder, store: Store, signal: AbortSignal): Promise<void> {
  const weeks = await weekStates(store);
  async function find(): Promise<void> {
    for (;;) {
      const progress = await readSubjectProgress(store);
      if (!progress.isHealthy || (await store.isInProcess())) break;
      if (weeksWaiting(weeks, progress).length === 0) return;
      await sleep(250, undefined, { signal });
    }
    await finder.catchUp();
  }
  await withProgress(() => finder.progress, find).catch((error: unknown) => {
    if (signal.aborted || isBug(error)) throw error;
    say(`The subjects could not be found: ${messageOf(error)}`);
  });
}

/** Lists every result of a short file, and the worst of a long one. A failure counts as worse than any score. */
class Listing {
  #kept: Result[] = [];
  #count = 0;

  add(results: readonly Result[]): void {
    const rank = ({ type, helpfulness }: Result): number =>
      helpfulness ?? (type === 'reflection_failed' ? -1 : 2);
    this.#count += results.length;
    this.#kept.push(...results);
    if (this.#count > MAX_LISTED)
      this.#kept = this.#kept.sort((a, b) => rank(a) - rank(b)).slice(0, WORST_LISTED);
  }

  async print(): Promise<void> {
    if (this.#count === 0) return;
    if (this.#count > MAX_LISTED)
      await print(
        `The ${WORST_LISTED} worst of ${this.#count} replies. \`afterthought session EVENT\` shows one, and \`afterthought replies\` lists more.`,
      );
    const rows = this.#kept.map((result) => [
      result.event_id,
      result.type.replace('reflection_', ''),
      ...[result.helpfulness, result.clarity, result.alignment_score, result.confidence].map((score) =>
        fixed(score),
      ),
      result.reason ? [result.reason, result.detail].filter(Boolean).join(': ') : result.concerns.join(', '),
    ]);
    await print(
      table(['event', 'outcome', 'helpfulness', 'clarity', 'alignment', 'confidence', 'concerns'], rows),
    );
  }
}
