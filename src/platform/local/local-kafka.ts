import type { ChildProcess } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Cluster } from '../kafka/driver/cluster.js';
import { createLog } from '../runtime/log.js';
import {
  brokerConfig,
  CONTAINER_PORT,
  containerEnvironment,
  freePort,
  KAFKA_IMAGE,
  KAFKA_VERSION,
} from './broker-config.js';
import { canRunOnJava, kafkaIsCached, launchOnJava } from './java-broker.js';
import { dockerHasImage, hasExited, launch, run, succeeds } from './programs.js';

const START_TIMEOUT_MS = 120_000;
export const NO_WAY_TO_RUN_KAFKA =
  'Kafka needs either a Docker engine that can get its image, or Java 17 or later with Maven, and neither was found.';

type KafkaRunner = 'docker' | 'java';

interface State {
  address: string;
  pid: number;
  container?: string;
}

/** Docker, if it is running and has Kafka's image or can pull it. Otherwise Java, if that is installed. */
export async function findKafkaRunner(
  say: (line: string) => void = () => undefined,
): Promise<KafkaRunner | undefined> {
  if (await dockerHasImage(KAFKA_IMAGE, say)) return 'docker';
  return (await canRunOnJava()) ? 'java' : undefined;
}

/** Starts one broker on loopback and returns its address. With `stopsWithParent`, it exits when we do. */
export async function startLocalKafka(
  runner: KafkaRunner,
  folder: string,
  {
    stopsWithParent,
    say,
    signal,
  }: { stopsWithParent: boolean; say: (line: string) => void; signal?: AbortSignal },
): Promise<string> {
  mkdirSync(folder, { recursive: true });
  const port = await freePort();
  const logFile = join(folder, 'kafka.log');
  let child: ChildProcess;
  let container: string | undefined;
  if (runner === 'docker') {
    say(`Starting Kafka in a container (${KAFKA_IMAGE})`);
    container = `afterthought-kafka-${randomUUID()}`;
    const environment = Object.entries(containerEnvironment(port)).flatMap((entry) => [
      '-e',
      entry.join('='),
    ]);
    const args = [
      'run',
      '--rm',
      '--name',
      container,
      '-p',
      `127.0.0.1:${port}:${CONTAINER_PORT}`,
      ...environment,
      KAFKA_IMAGE,
    ];
    child = launch('docker', args, {
      logFile,
      stopCommand: stopsWithParent ? `docker rm -f ${container}` : undefined,
    });
  } else {
    say(
      `Starting Kafka ${KAFKA_VERSION} on Java${kafkaIsCached() ? '' : ', after fetching it once with Maven (about 45 MB)'}`,
    );
    const config = brokerConfig({
      host: '127.0.0.1',
      port,
      advertisedPort: port,
      controllerPort: await freePort(),
    });
    child = await launchOnJava(folder, config, { stopsWithParent });
  }
  const state: State = { address: `127.0.0.1:${port}`, pid: child.pid ?? 0, container };
  writeFileSync(stateFile(folder), JSON.stringify(state));
  try {
    await waitForKafka(state.address, () => hasExited(child) || signal?.aborted === true);
  } catch {
    const log = readFileSync(logFile, 'utf8').slice(-2000);
    await stopLocalKafka(folder);
    signal?.throwIfAborted();
    throw new Error(`Kafka did not start. Its log ends:\n${log}`);
  }
  return state.address;
}

export async function waitForKafka(address: string, givenUp: () => boolean): Promise<void> {
  const cluster = new Cluster({ brokers: [address], log: createLog('silent') });
  const deadline = Date.now() + START_TIMEOUT_MS;
  try {
    while (await cluster.ping().catch(() => true)) {
      if (givenUp() || Date.now() > deadline) throw new Error(`Kafka at ${address} did not start`);
      await sleep(100);
    }
  } finally {
    await cluster.close();
  }
}

/** The address of the broker that was started in `folder`, if it still runs. */
export async function runningLocalKafka(folder: string): Promise<string | undefined> {
  const state = readState(folder);
  return state && (await isRunning(state, folder)) ? state.address : undefined;
}

/** Ends the broker that was started in `folder`, and deletes its topics with the folder. */
export async function stopLocalKafka(folder: string): Promise<void> {
  const state = readState(folder);
  if (state?.container) await succeeds('docker', 'rm', '-f', state.container);
  else if (state && (await isRunning(state, folder))) {
    process.kill(state.pid, 'SIGKILL');
    while (await listens(state.address)) await sleep(50);
  }
  rmSync(folder, { recursive: true, force: true });
}

async function isRunning({ pid, container }: State, folder: string): Promise<boolean> {
  if (container) return succeeds('docker', 'container', 'inspect', container);
  // Check the command line, because the pid may have been reused by another process.
  const command = await run('ps', ['-ww', '-o', 'args=', '-p', String(pid)]).catch(() => ({ stdout: '' }));
  return command.stdout.includes(join(folder, 'server.properties'));
}

export async function listens(address: string): Promise<boolean> {
  const socket = connect(Number(address.split(':')[1]), '127.0.0.1');
  return once(socket, 'connect')
    .then(
      () => true,
      () => false,
    )
    .finally(() => socket.destroy());
}

function stateFile(folder: string): string {
  return join(folder, 'state.json');
}

function readState(folder: string): State | undefined {
  return existsSync(stateFile(folder))
    ? (JSON.parse(readFileSync(stateFile(folder), 'utf8')) as State)
    : undefined;
}
