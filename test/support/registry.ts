import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { vi } from 'vitest';
import { freePort } from '../../src/platform/local/broker-config.js';
import { fetchArtifacts } from '../../src/platform/local/java-broker.js';
import { dockerHasImage, KILL_GROUP, launch, run } from '../../src/platform/local/programs.js';
import { scratchFolder } from './scratch.js';

const VERSION = '2.3.1.Final';
const IMAGE = `apicurio/apicurio-registry-mem:${VERSION}`;
const CONFLUENT_ROUTES = '/apis/ccompat/v6';

/** A real Apicurio Registry, by its Confluent-compatible routes. */
export async function startRegistry() {
  const { port, stop } = (await dockerHasImage(IMAGE, console.error)) ? await inContainer() : await onJava();
  const url = `http://127.0.0.1:${port}${CONFLUENT_ROUTES}`;
  await vi.waitUntil(
    () =>
      fetch(`${url}/subjects`).then(
        ({ ok }) => ok,
        () => false,
      ),
    { timeout: 120_000, interval: 250 },
  );

  async function register(subject, schema, schemaType = undefined) {
    const response = await fetch(`${url}/subjects/${subject}/versions`, {
      method: 'POST',
      headers: { 'content-type': 'application/vnd.schemaregistry.v1+json' },
      body: JSON.stringify({
        schema: typeof schema === 'string' ? schema : JSON.stringify(schema),
        schemaType,
      }),
    });
    if (!response.ok) throw new Error(await response.text());
    return (await response.json()).id;
  }
  return { url, port, register, stop };
}

export function frame(id, payload) {
  const header = Buffer.alloc(5);
  header.writeInt32BE(id, 1);
  return Buffer.concat([header, Buffer.from(payload)]);
}

async function inContainer() {
  const { GenericContainer } = await import('testcontainers');
  const container = await new GenericContainer(IMAGE).withExposedPorts(8080).start();
  return { port: container.getMappedPort(8080), stop: () => container.stop() };
}

async function onJava() {
  const artifact = `io.apicurio:apicurio-registry-app:${VERSION}:tar.gz:all`;
  const cache = await fetchArtifacts(`apicurio-${VERSION}`, [artifact], { transitive: false });
  const folder = scratchFolder();
  await run('tar', ['xzf', join(cache, readdirSync(cache)[0]), '-C', folder]);
  const port = await freePort();
  const jar = join(folder, `apicurio-registry-app-${VERSION}-runner.jar`);
  const options = [
    '-Xmx256m',
    '-XX:TieredStopAtLevel=1',
    '-Dquarkus.http.host=127.0.0.1',
    `-Dquarkus.http.port=${port}`,
  ];
  const child = launch('java', [...options, '-jar', jar], {
    logFile: join(folder, 'log'),
    stopCommand: KILL_GROUP,
  });
  return { port, stop: () => child.kill('SIGKILL') };
}
