import { once } from 'node:events';
import { dockerIsRunning } from '../../src/local/programs.js';
import { openEngine } from '../../src/store/embedded/engine.js';
import { createHttpInterface } from '../../src/store/embedded/http-interface.js';
import { scratchFolder } from './scratch.js';

/** ClickHouse over HTTP: a server where Docker answers, and otherwise the real engine behind our own HTTP interface. */
export async function startClickHouse() {
  if (await dockerIsRunning()) {
    const { GenericContainer, Wait } = await import('testcontainers');
    const container = await new GenericContainer('clickhouse/clickhouse-server:26.7')
      .withEnvironment({ CLICKHOUSE_SKIP_USER_SETUP: '1' })
      .withExposedPorts(8123)
      .withWaitStrategy(Wait.forHttp('/ping', 8123))
      .start();
    const port = container.getMappedPort(8123);
    return { port, url: `http://127.0.0.1:${port}`, stop: () => container.stop() };
  }
  const engine = await openEngine(scratchFolder());
  const server = createHttpInterface(engine).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  async function stop() {
    server.close();
    server.closeAllConnections();
    await engine.close();
  }
  return { port, url: `http://127.0.0.1:${port}`, stop };
}
