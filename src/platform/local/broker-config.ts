import { once } from 'node:events';
import { createServer, type AddressInfo } from 'node:net';

export const KAFKA_VERSION = '4.1.1';
export const KAFKA_IMAGE = `apache/kafka:${KAFKA_VERSION}`;
/** Inside a container. The host maps a loopback port to it. */
export const CONTAINER_PORT = 9092;

export type BrokerConfig = Record<string, string | number | boolean>;

interface Ports {
  host: string;
  port: number;
  controllerPort: number;
  /** Where clients are told to connect, on loopback. */
  advertisedPort: number;
}

/** One node that is both broker and controller. */
export function brokerConfig({ host, port, controllerPort, advertisedPort }: Ports): BrokerConfig {
  return {
    'process.roles': 'broker,controller',
    'node.id': 1,
    listeners: `PLAINTEXT://${host}:${port},CONTROLLER://127.0.0.1:${controllerPort}`,
    'advertised.listeners': `PLAINTEXT://127.0.0.1:${advertisedPort}`,
    'listener.security.protocol.map': 'PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT',
    'controller.listener.names': 'CONTROLLER',
    'controller.quorum.voters': `1@127.0.0.1:${controllerPort}`,
    'offsets.topic.replication.factor': 1,
    'offsets.topic.num.partitions': 2,
    'transaction.state.log.replication.factor': 1,
    'transaction.state.log.min.isr': 1,
    'transaction.state.log.num.partitions': 2,
    'group.initial.rebalance.delay.ms': 0,
    'group.min.session.timeout.ms': 2000,
    'log.cleaner.backoff.ms': 2000,
    'log.cleaner.dedupe.buffer.size': 16 * 1024 * 1024,
  };
}

/**
 * The image takes its configuration as environment variables. The broker writes transaction markers to
 * itself, and cannot reach the host's port from inside, so it gets a listener of its own for that.
 */
export function containerEnvironment(hostPort: number): Record<string, string> {
  const base = brokerConfig({
    host: '0.0.0.0',
    port: CONTAINER_PORT,
    controllerPort: 9093,
    advertisedPort: hostPort,
  });
  const config = withListener(base, { name: 'INTERNAL', protocol: 'PLAINTEXT', port: 9094 });
  return Object.fromEntries(
    Object.entries<unknown>({ ...config, 'inter.broker.listener.name': 'INTERNAL' }).map(([name, value]) => [
      `KAFKA_${name.toUpperCase().replaceAll('.', '_')}`,
      String(value),
    ]),
  );
}

export function withListener(
  config: BrokerConfig,
  listener: { name: string; protocol: string; port: number; advertisedPort?: number },
): BrokerConfig {
  const { name, protocol, port, advertisedPort = port } = listener;
  const plus = (key: string, entry: string): BrokerConfig => ({ [key]: `${String(config[key])},${entry}` });
  return {
    ...config,
    ...plus('listeners', `${name}://127.0.0.1:${port}`),
    ...plus('advertised.listeners', `${name}://127.0.0.1:${advertisedPort}`),
    ...plus('listener.security.protocol.map', `${name}:${protocol}`),
  };
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await new Promise((resolve) => server.close(resolve));
  return port;
}
