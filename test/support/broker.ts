import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import kafkajs from 'kafkajs';
import {
  brokerConfig,
  CONTAINER_PORT,
  containerEnvironment,
  freePort,
  KAFKA_IMAGE,
} from '../../src/platform/local/broker-config.js';
import { launchOnJava } from '../../src/platform/local/java-broker.js';
import { findKafkaRunner, NO_WAY_TO_RUN_KAFKA, waitForKafka } from '../../src/platform/local/local-kafka.js';
import { hasExited } from '../../src/platform/local/programs.js';

/** TEST_KAFKA_VERSION runs the tests on another version of Kafka, on Java. */
const version = process.env.TEST_KAFKA_VERSION;
const CLUSTER_ID = 'AfterthoughtTestClust0';

/** Real Apache Kafka: in a container where Docker answers, and otherwise on Java. */
export async function startBroker() {
  const runner = await findKafkaRunner(console.error);
  if (!runner) throw new Error(NO_WAY_TO_RUN_KAFKA);
  if (runner === 'java' || version) return startJavaBroker();

  const { GenericContainer, Wait } = await import('testcontainers');
  const port = await freePort();
  class OnLoopback extends GenericContainer {
    async beforeContainerCreated() {
      this.hostConfig.PortBindings = {
        [`${CONTAINER_PORT}/tcp`]: [{ HostIp: '127.0.0.1', HostPort: String(port) }],
      };
    }
  }
  const container = await new OnLoopback(KAFKA_IMAGE)
    .withEnvironment(containerEnvironment(port))
    .withExposedPorts({ container: CONTAINER_PORT, host: port })
    .withWaitStrategy(Wait.forLogMessage(/Kafka Server started/))
    .start();
  return { address: `127.0.0.1:${port}`, stop: () => container.stop() };
}

/** A broker that a test can reconfigure, kill and start again. It is its own controller unless `configure` says otherwise. */
export async function startJavaBroker(configure = (config) => config, formatArguments = []) {
  const folder = mkdtempSync(join(tmpdir(), 'afterthought-broker-'));
  const port = await freePort();
  const address = `127.0.0.1:${port}`;
  const config = configure(
    brokerConfig({ host: '127.0.0.1', port, advertisedPort: port, controllerPort: await freePort() }),
  );
  let child;
  async function start() {
    const options = {
      stopsWithParent: true,
      version,
      formatArguments: ['-t', CLUSTER_ID, ...formatArguments],
    };
    child = await launchOnJava(folder, config, options);
    await waitForKafka(address, () => hasExited(child));
  }
  async function kill() {
    if (hasExited(child)) return;
    child.kill('SIGKILL');
    await once(child, 'exit');
  }
  await start();
  return {
    address,
    config,
    dataFolder: join(folder, 'data'),
    start,
    kill,
    signal: (name) => child.kill(name),
    stop: () => kill().then(() => rmSync(folder, { recursive: true, force: true })),
  };
}

/** Three brokers that each hold every partition. The first is also the only controller. */
export async function startJavaCluster() {
  const replicated = {
    'default.replication.factor': 3,
    'min.insync.replicas': 2,
    'offsets.topic.replication.factor': 3,
    'offsets.topic.num.partitions': 6,
    'transaction.state.log.replication.factor': 3,
    'transaction.state.log.min.isr': 2,
    'transaction.state.log.num.partitions': 6,
  };
  const first = await startJavaBroker((config) => ({ ...config, ...replicated }));
  const others = await Promise.all(
    [2, 3].map((id) =>
      startJavaBroker((config) => ({
        ...config,
        ...replicated,
        'node.id': id,
        'process.roles': 'broker',
        listeners: config['advertised.listeners'],
        'controller.quorum.voters': first.config['controller.quorum.voters'],
      })),
    ),
  );
  const brokers = [first, ...others];

  /** Waits until all three brokers are in sync on every partition. */
  async function allAreLive() {
    const kafka = new kafkajs.Kafka({ brokers: [first.address], logLevel: kafkajs.logLevel.NOTHING });
    for (let inSync = false; !inSync; await sleep(500)) {
      const admin = kafka.admin();
      inSync = await admin
        .connect()
        .then(async () => [await admin.describeCluster(), await admin.fetchTopicMetadata()])
        .then(
          ([cluster, { topics }]) =>
            cluster.brokers.length === 3 &&
            topics.every(({ partitions }) => partitions.every(({ isr }) => isr.length === 3)),
          () => false,
        )
        .finally(() => admin.disconnect());
    }
  }
  await allAreLive();
  return { brokers, allAreLive, stop: () => Promise.all(brokers.map((broker) => broker.stop())) };
}
