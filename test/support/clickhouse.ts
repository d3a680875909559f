import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { dockerIsRunning } from '../../src/platform/local/programs.js';
import { openEngine } from '../../src/platform/store/embedded/engine.js';
import { createHttpInterface } from '../../src/platform/store/embedded/http-interface.js';
import { OLDEST_CLICKHOUSE } from '../../src/platform/store/migrations.js';
import { engine as inThisProcess } from './cli.js';
import { scratchFolder } from './scratch.js';

/** A ClickHouse container that is not yet started. It needs the password, and listens on loopback only. */
export async function clickHouseContainer(password) {
  const { GenericContainer, Wait } = await import('testcontainers');
  const container = new GenericContainer(`clickhouse/clickhouse-server:${OLDEST_CLICKHOUSE}`)
    .withEnvironment({ CLICKHOUSE_USER: 'test', CLICKHOUSE_PASSWORD: password })
    .withExposedPorts(8123)
    .withWaitStrategy(Wait.forHttp('/ping', 8123));
  // Testcontainers has no option for the address, and publishes on every interface.
  for (const binding of Object.values(container.hostConfig.PortBindings).flat()) binding.HostIp = '127.0.0.1';
  return container;
}

/**
 * ClickHouse over HTTP: a server where Docker answers, and otherwise the real engine behind our own HTTP interface.
 * `urlAt` gives the URL, with its credentials, of a proxy on another port.
 */
export async function startClickHouse() {
  const password = randomUUID();
  const { port, stop } = await ((await dockerIsRunning()) ? startContainer(password) : startEngine());
  const urlAt = (at) => `http://test:${password}@127.0.0.1:${at}`;
  return { port, url: urlAt(port), urlAt, stop };
}

async function startContainer(password) {
  const container = await (await clickHouseContainer(password)).start();
  return { port: container.getMappedPort(8123), stop: () => container.stop() };
}

async function startEngine() {
  inThisProcess.isHeld = true;
  const engine = await openEngine(scratchFolder());
  const server = createHttpInterface(engine).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  async function stop() {
    server.close();
    server.closeAllConnections();
    await engine.close();
  }
  return { port, stop };
}
