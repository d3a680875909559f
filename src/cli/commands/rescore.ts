import { Command } from 'commander';
import type { Judging } from '../../app.js';
import type { Result } from '../../contract/result.js';
import { Calendar } from '../../contract/week.js';
import { asBackfill } from '../../pipeline/alerts/backfills.js';
import { followErasures } from '../../pipeline/erasures.js';
import { ALL_TIME } from '../../pipeline/figures/selection.js';
import { storedReplies } from '../../pipeline/record/look-ups.js';
import {
  jobOf,
  needsRescoring,
  readStoredRange,
  RescorePlanner,
  startOfReading,
  type Range,
  type RescorePlan,
  type StoredRange,
} from '../../pipeline/reflect/rescore.js';
import { requireResults } from '../../pipeline/topics.js';
import { applyStartFrom } from '../../pipeline/transactions.js';
import { Publisher } from '../../platform/kafka/driver/publisher.js';
import { sizeOf, textHeaders } from '../../platform/kafka/driver/records.js';
import { UsageError } from '../../platform/runtime/errors.js';
import type { Settings } from '../../platform/settings/settings.js';
import type { Store } from '../../platform/store/store.js';
import { rescoreSubscription, topicName } from '../../topology.js';
import type { GoodRow } from '../input.js';
import {
  invocation,
  JSON_OPTION,
  judgingForCommand,
  stopSignal,
  withExistingStore,
  withStore,
  type Invocation,
  type JsonOption,
} from '../invocation.js';
import { reflectToEnd, withReflecting, type Reflecting } from '../reflect-to-end.js';
import {
  confirmed,
  count,
  describeEstimate,
  print,
  printable,
  printJson,
  say,
  withProgress,
} from '../terminal.js';
import { reflectRows } from './reflect.js';
import { rescoreSessions } from './rescore-sessions.js';

type Options = JsonOption & {
  from?: string;
  to?: string;
  sessions?: boolean;
  dryRun?: boolean;
  yes?: boolean;
};

export const rescoreCommand = new Command('rescore')
  .option(
    '--from <date>',
    'the first day or time to judge (default: all that the input topic and the store hold)',
  )
  .option('--to <date>', 'the last day or time to judge (default: up to now)')
  .option('--sessions', 'judge the stored sessions as a whole, in place of their replies')
  .option('--dry-run', 'only say what it would cost')
  .option('--yes', 'do not ask before making paid calls')
  .option(...JSON_OPTION)
  .action(async (options: Options) => {
    const given = invocation();
    const range = rangeOf(options, given.settings);
    // A job runs for hours, so it waits through an outage of the judge as the service does.
    const call = {
      ...given,
      settings: { ...given.settings, JUDGE_OUTAGE: given.settings.JUDGE_OUTAGE ?? 'pause' },
    };
    const signal = stopSignal();
    try {
      if (call.settings.KAFKA_BROKERS)
        await withReflecting(call, (kafka) =>
          rescore({ call, range, signal, judging: kafka.judging, kafka }, options),
        );
      else await rescore({ call, range, signal, judging: await judgingForCommand(call, signal) }, options);
    } catch (error) {
      if (signal.aborted) say('To resume, run the same command again.');
      throw error;
    }
  });

interface Job {
  call: Invocation;
  range: Range;
  judging: Judging;
  signal: AbortSignal;
  /** Unset without a broker. */
  kafka?: Reflecting;
}

type Judged = Record<'completed' | 'failed' | 'skipped', number>;

/** The topic has each event's whole text, so it comes first. The store has what the topic lacks. */
async function rescore(job: Job, options: Options): Promise<void> {
  const { call, range, judging, kafka } = job;
  const { policy } = judging;
  if (options.sessions) return rescoreSessions(call, policy, job, options);
  const storedRange = { ...range, storedBy: Date.now() };
  const stored = await withExistingStore(call, (store) => readStoredRange(store, policy.judge.id, range));
  if (!stored && !kafka) throw new UsageError('There is no store in DATA_DIR, and KAFKA_BROKERS is not set.');
  const planner = new RescorePlanner(policy, range, stored);
  const judgeTopic = await withProgress(
    () => `Counted ${planner.counted}`,
    async () => {
      const next = kafka && (await planTopic(job, kafka, planner, stored));
      await withExistingStore(call, (store) => planner.countStore(storedReplies(store, storedRange)));
      return next;
    },
  );
  const { plan } = planner;
  const description = describePlan(plan, kafka && topicName(call.settings, 'interactions'));
  if (options.json) say(description);
  else await print(description);
  const goesAhead =
    !options.dryRun && plan.to_judge > 0 && (options.yes || !policy.judge.remote || (await confirmed()));
  if (!goesAhead) return options.json ? printJson([plan]) : undefined;

  const judged = { completed: 0, failed: 0, skipped: 0 };
  if (judgeTopic) {
    const { completed, failed, skipped } = await asBackfill(
      (work) => withExistingStore(call, work),
      policy.judge.id,
      judgeTopic,
    );
    Object.assign(judged, { completed, failed, skipped });
  }
  if (judged.failed > 0) {
    say(
      `The judge failed ${judged.failed}. Run \`afterthought redrive\` with the same settings to try them again.`,
    );
    process.exitCode = 1;
  }
  if (plan.in_store > 0) await judgeStore(job, planner, storedRange, judged);
  const recorded = kafka
    ? ` The service records the results from ${topicName(call.settings, 'reflections')}.`
    : '';
  await (options.json
    ? printJson([{ ...plan, ...judged }])
    : print(`Judged ${count(judged.completed, 'interaction')}.${recorded}`));
}

/** Counts the topic's events, and returns a function that judges them. */
async function planTopic(
  { call: { settings }, range, judging: { policy } }: Job,
  kafka: Reflecting,
  planner: RescorePlanner,
  stored: StoredRange | undefined,
): Promise<(() => Promise<Judged>) | undefined> {
  const { cluster } = kafka;
  const subscription = rescoreSubscription(settings, jobOf(policy, range));
  if ((await cluster.partitionCount(subscription.topic)) === 0) {
    if (stored) return undefined;
    throw new Error(`Topic ${subscription.topic} does not exist.`);
  }
  const source = { ...subscription, ends: await cluster.offsetRanges(subscription.topic) };
  const erasures = await followErasures(kafka);
  await erasures.stop();
  await planner.countTopic(kafka, source, erasures.hashes);
  return async () => {
    await applyStartFrom(cluster, { ...settings, START_FROM: startOfReading(range) }, source);
    const only = needsRescoring(policy.judge.id, { range, erased: erasures.hashes }, stored);
    return reflectToEnd(
      kafka,
      { ...source, only },
      (tally) => `Judged ${tally.completed + tally.failed} of ${planner.plan.to_judge}`,
    );
  };
}

/** Results are stored at once, so that a job which is stopped resumes even if the service is not running. */
async function judgeStore(
  { call, judging, signal, kafka }: Job,
  planner: RescorePlanner,
  range: Parameters<typeof storedReplies>[1],
  judged: Judged,
): Promise<void> {
  const onStored = async (results: Result[]): Promise<void> => {
    for (const { type } of results) judged[type === 'reflection_failed' ? 'failed' : 'completed'] += 1;
    if (kafka) await publishResults(kafka, results);
  };
  async function* rows(store: Store): AsyncGenerator<GoodRow> {
    let line = 0;
    for await (const interaction of storedReplies(store, range))
      if (planner.isLeftForStore(interaction))
        yield { kind: 'interaction', line: ++line, interaction, raw: null, leftOut: [] };
  }
  await withStore(
    call,
    (store) => reflectRows(call, store, rows(store), signal, { onStored, judging, judgesSessions: false }),
    {
      serve: true,
    },
  );
}

async function publishResults(
  { cluster, settings, serializer, signal }: Reflecting,
  results: readonly Result[],
): Promise<void> {
  await requireResults(cluster, settings);
  const topic = topicName(settings, 'reflections');
  const [encode, limit] = [
    await serializer.encoderFor(topic, 'reflection', signal),
    await cluster.maxRecordBytes(topic),
  ];
  const records = [];
  for (const result of results)
    records.push({
      topic,
      key: Buffer.from(result.event_id),
      value: await encode(result),
      headers: textHeaders({ type: result.type }),
    });
  const publisher = new Publisher(cluster.connection);
  // One that is too large for the topic is only in the store, and `status` counts it.
  await publisher
    .send(
      topic,
      records.filter((record) => sizeOf(record) <= limit),
      limit,
    )
    .finally(() => publisher.close());
}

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

function describePlan(plan: RescorePlan, topic: string | undefined): string {
  const { in_topic, in_store, already_done, to_judge, missing, complete_since } = plan;
  const places = [
    topic && `${topic} holds ${count(in_topic, 'interaction')} in this range.`,
    complete_since && `It has deleted records from before ${complete_since}.`,
    topic
      ? in_store > 0 && `The store has the text of ${in_store} more.`
      : `The store holds ${count(in_store, 'interaction')} with text in this range.`,
    missing
      ? `Another ${missing} are stored without text, so those cannot be judged again.`
      : 'None is known to be missing.',
  ];
  return [
    places.filter(Boolean).join(' '),
    already_done > 0 && `${plan.judge} has already judged or failed on ${already_done} of them.`,
    to_judge === 0
      ? 'There is nothing to judge.'
      : `${plan.judge} will judge ${to_judge}. ${describeEstimate(plan)}`,
  ]
    .flatMap((line) => (line ? printable(line) : []))
    .join('\n');
}
