import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command } from 'commander';
import { clusterOf } from '../../app.js';
import { readAlerts } from '../../pipeline/alerts/alerts.js';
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
import { Waiter } from '../demo/waiter.js';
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
import { count, say } from '../terminal.js';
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
        // Opening the store creates its tables, which can be done while Kafka starts.
        const opening = withStore(brokerless, () => Promise.resolve());
        const [KAFKA_BROKERS] = await Promise.all([
          startLocalKafka(runner, kafkaFolder, { stopsWithParent: true, say, signal }),
          opening,
        ]).finally(() => opening);
        await throughKafka(invocation({ ...environment, KAFKA_BROKERS }, 'error'), rows, options, signal);
      } else {
        say(`${NO_WAY_TO_RUN_KAFKA}\nRunning without a broker.`);
        await withStore(brokerless, async (store) => {
          const send: Send = (some) => reflectRows(brokerless, store, some, signal);
          await (rows ? send(rows, true) : sendSamples(brokerless, store, send));
          await printWeekly({ store, settings: brokerless.settings }, options.json, false);
          await printAlerts(store);
        });
      }
    } catch (error) {
      if (!signal.aborted) throw error;
    } finally {
      await stopLocalKafka(kafkaFolder);
      rmSync(folder, { recursive: true, force: true });
    }
  });

async function printAlerts(store: Store): Promise<void> {
  for (const { text } of await readAlerts(store)) say(`Alert: ${text}`);
}

async function throughKafka(
  call: Invocation,
  rows: Rows | undefined,
  options: Options,
  signal: AbortSignal,
): Promise<void> {
  const { settings, log } = call;
  const cluster = await clusterOf(settings, log);
  // These roles start once the traffic is stored. Otherwise they would do their work again after every batch.
  const service = await startService(settings, { log, later: ['subjects', 'aggregate'] });
  if (!options.once) say(`Dashboard: ${service.url} (it fills as the traffic comes in)`);
  const show = async (): Promise<void> => {
    await withStore(call, async (store) => {
      const wait = new Waiter({ cluster, settings }, store, signal);
      let sent = 0;
      const send: Send = async (some, whole) => {
        sent += await publishRows(call, some);
        if (whole) say(`Sent ${count(sent, 'interaction')} to Kafka at ${String(settings.KAFKA_BROKERS)}`);
        await wait.forReplies(sent);
        if (whole) await wait.forFigures().then(() => service.start('subjects'));
      };
      await (rows ? send(rows, true) : sendSamples(call, store, send));
      await printWeekly({ store, settings }, options.json, false);
      await service.start('aggregate');
      await wait.forAlerts();
      await printAlerts(store);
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
    await Promise.all([service.stop(), cluster.close()]);
  }
}
