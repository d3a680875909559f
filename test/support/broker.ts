import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import {
  brokerConfig,
  CONTAINER_PORT,
  containerEnvironment,
  freePort,
  KAFKA_IMAGE,
} from '../../src/local/broker-config.js';
import { launchOnJava } from '../../src/local/java-broker.js';
import { findKafkaRunner, NO_WAY_TO_RUN_KAFKA, waitForKafka } from '../../src/local/local-kafka.js';
import { hasExited } from '../../src/local/programs.js';

/** Real Apache Kafka: in a container where Docker answers, and otherwise on Java. */
export async function startBroker() {
  const runner = await findKafkaRunner();
  if (!runner) throw new Error(NO_WAY_TO_RUN_KAFKA);
  if (runner === 'java') return startJavaBroker();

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

/** A broker that a test can reconfigure, kill and start again. */
export async function startJavaBroker(configure = (config) => config) {
  const folder = mkdtempSync(join(tmpdir(), 'afterthought-broker-'));
  const port = await freePort();
  const address = `127.0.0.1:${port}`;
  const config = configure(
    brokerConfig({ host: '127.0.0.1', port, advertisedPort: port, controllerPort: await freePort() }),
  );
  let child;
  async function start() {
    child = await launchOnJava(folder, config, { stopsWithParent: true });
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
    start,
    kill,
    stop: () => kill().then(() => rmSync(folder, { recursive: true, force: true })),
  };
}
