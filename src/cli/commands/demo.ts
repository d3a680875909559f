import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Command } from 'commander';
import { clusterOf } from '../../app.js';
import { Calendar } from '../../contract/week.js';
import { readAlerts } from '../../pipeline/alerts/alerts.js';
import { everyHourIsChecked } from '../../pipeline/alerts/watcher.js';
import { weeksDue, weekStates } from '../../pipeline/figures/refresh.js';
import { totalsByJudge } from '../../pipeline/record/look-ups.js';
import { Watermark } from '../../pipeline/watermark.js';
import {
  findKafkaRunner,
  NO_WAY_TO_RUN_KAFKA,
  startLocalKafka,
  stopLocalKafka,
} from '../../platform/local/local-kafka.js';
import { SECTIONS } from '../../platform/settings/definitions.js';
import { readEnvironment, type Environment } from '../../platform/settings/settings.js';
import type { Store } from '../../platform/store/store.js';
import { startService } from '../../service.js';
import { sendSamples, type Send } from '../demo/samples.js';
import { FILE_HELP, LAST_REPLY_OPTION, repliesOf, rowsOf, type Rows } from '../input.js';
import {
  aborted,
  invocation,
  JSON_OPTION,
  stopSignal,
  withStore,
  type Invocation,
  type JsonOption,
} from '../invocation.js';
import { count, say, withProgress } from '../terminal.js';
import { publishRows } from './publish.js';
import { reflectRows } from './reflect.js';
import { printWeekly } from './weekly.js';

type Options = JsonOption & { once?: boolean; useMyJudge?: boolean; lastReply?: boolean };

/** The demo ignores the user's Kafka, topic, store and outlet settings, so it cannot touch their data. */
const INHERITED = [
  ...Object.keys({
    ...SECTIONS.Input,
    ...SECTIONS.Judge,
    ...SECTIONS.Cost,
    ...SECTIONS.Learning,
    ...SECTIONS.Privacy,
    ...SECTIONS.HTTP,
    ...SECTIONS.Process,
  }),
  'WEEK_TIMEZONE',
  'WEEK_GRACE_HOURS',
];

/** These settings send text to a service that may charge for it, or are valid only together with one that does. */
const PAID_SERVICES = ['JUDGE_URL', 'JUDGE_RUBRIC', 'POLICY_SERVICE_URL', 'EMBEDDING_URL', 'EMBEDDING_MODEL'];

/** The user's settings that the demo keeps. The sample traffic reaches a paid service only if they ask for it. */
export function inheritedSettings(
  environment: Environment,
  file: string | undefined,
  { useMyJudge }: Options,
): Environment {
  const ignored = file !== undefined || useMyJudge ? [] : PAID_SERVICES;
  if (ignored.some((name) => environment[name]))
    say(
      'The samples go to the built-in judge. To send them to the services that you set, add --use-my-judge.',
    );
  return Object.fromEntries(
    INHERITED.filter((name) => !ignored.includes(name)).map((name) => [name, environment[name]]),
  );
}

export const demoCommand = new Command('demo')
  .argument('[file]', `${FILE_HELP} (default: sample traffic)`)
  .option('--once', 'stop after printing the table')
  .option(
    '--use-my-judge',
    'send the sample traffic to the configured judge, policy service and embedding model (thousands of calls)',
  )
  .option(...LAST_REPLY_OPTION)
  .option(...JSON_OPTION)
  .action(async (file: string | undefined, options: Options) => {
    const signal = stopSignal();
    const folder = mkdtempSync(join(tmpdir(), 'afterthought-demo-'));
    const kafkaFolder = join(folder, 'kafka');
    try {
      const environment: Environment = {
        ...inheritedSettings(readEnvironment(), file, options),
        DATA_DIR: folder,
        AGGREGATE_INTERVAL_MS: '1000',
      };
      const brokerless = invocation(environment);
      const rows =
        file === undefined ? undefined : repliesOf(rowsOf(file, brokerless.settings), brokerless, options);
      const runner = await findKafkaRunner(say);
      if (runner) {
        const KAFKA_BROKERS = await startLocalKafka(runner, kafkaFolder, {
          stopsWithParent: true,
          say,
          signal,
        });
        await throughKafka(invocation({ ...environment, KAFKA_BROKERS }, 'error'), rows, options, signal);
      } else {
        say(`${NO_WAY_TO_RUN_KAFKA}\nRunning without a broker.`);
        await withStore(brokerless, async (store) => {
          const send: Send = (some) => reflectRows(brokerless, store, some, signal);
          await (rows ? send(rows, true) : sendSamples(brokerless, store, send));
          await printFindings(brokerless, store, options);
        });
      }
    } catch (error) {
      if (!signal.aborted) throw error;
    } finally {
      await stopLocalKafka(kafkaFolder);
      rmSync(folder, { recursive: true, force: true });
    }
  });

async function printFindings({ settings }: Invocation, store: Store, options: Options): Promise<void> {
  await printWeekly({ store, settings }, options.json, false);
  for (const { text } of await readAlerts(store)) say(`Alert: ${text}`);
}

async function throughKafka(
  call: Invocation,
  rows: Rows | undefined,
  options: Options,
  signal: AbortSignal,
): Promise<void> {
  const { settings, log } = call;
  const service = await startService(settings, { log });
  if (!options.once) say(`Dashboard: ${service.url} (it fills as the traffic comes in)`);
  const show = async (): Promise<void> => {
    await withStore(call, async (store) => {
      let sent = 0;
      const send: Send = async (some, whole) => {
        sent += await publishRows(call, some);
        if (whole) say(`Sent ${count(sent, 'interaction')} to Kafka at ${String(settings.KAFKA_BROKERS)}`);
        await untilStored(call, store, { sent, whole }, signal);
      };
      await (rows ? send(rows, true) : sendSamples(call, store, send));
      await printFindings(call, store, options);
    });
    if (options.once) return;
    say(
      `\nDashboard: ${service.url}\n\nTo use the service from another terminal:\n` +
        `  export DATA_DIR=${settings.DATA_DIR} KAFKA_BROKERS=${String(settings.KAFKA_BROKERS)}\n` +
        '  npx afterthought subjects\n' +
        (rows ? '' : 'docs/tutorial.md follows the alert to a proven fix.\n') +
        'Ctrl-C stops it and deletes its data.',
    );
    await aborted(signal);
  };
  try {
    await Promise.race([service.crashed, aborted(signal), show()]);
  } finally {
    await service.stop();
  }
}

/** With `whole`, it also waits for the figures and the alerts. */
async function untilStored(
  { settings, log }: Invocation,
  store: Store,
  { sent, whole }: { sent: number; whole: boolean },
  signal: AbortSignal,
): Promise<void> {
  const cluster = await clusterOf(settings, log);
  const watermark = new Watermark({ cluster, settings }, store);
  const calendar = new Calendar(settings.WEEK_TIMEZONE);
  let stored = 0;
  async function isDone(): Promise<boolean> {
    stored = (await totalsByJudge(store)).reduce(
      (sum, row) => sum + row.completed + row.failed + row.skipped,
      0,
    );
    // The service may not have created its topics yet.
    if (!(await watermark.passed().catch(() => false))) return false;
    if (!whole) return true;
    const states = await weekStates(store);
    return (
      !states.some(({ stale }) => stale) &&
      weeksDue(states, calendar, settings.WEEK_GRACE_HOURS, Date.now()).length === 0 &&
      (await everyHourIsChecked(store))
    );
  }
  await withProgress(
    () =>
      !whole
        ? 'Reflecting on the first days of traffic'
        : stored < sent
          ? `Reflected on ${stored} of ${sent}`
          : 'Computing the figures and the alerts',
    async () => {
      while (!(await isDone())) await sleep(1000, undefined, { signal });
    },
  ).finally(() => cluster.close());
}
