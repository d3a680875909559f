import type { ChildProcess } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { cacheFolder } from '../runtime/package.js';
import { KAFKA_VERSION, type BrokerConfig } from './broker-config.js';
import { KILL_GROUP, launch, run, succeeds } from './programs.js';

const jarsOf = (version: string): string => `kafka-${version}`;
const MIN_JAVA = 17;
/** Use only the C1 JIT compiler, so that the broker starts sooner and leaves CPU for the service. */
const JVM = [
  '-Xmx512m',
  '-XX:+UseSerialGC',
  '-XX:TieredStopAtLevel=1',
  '-Dorg.slf4j.simpleLogger.defaultLogLevel=warn',
];

export async function canRunOnJava(): Promise<boolean> {
  const version = await run('java', ['-version']).then(
    ({ stderr }) => Number(/version "(\d+)/.exec(stderr)?.[1]),
    () => 0,
  );
  return version >= MIN_JAVA && canFetch(jarsOf(KAFKA_VERSION));
}

export function kafkaIsCached(): boolean {
  return existsSync(cacheFolder(jarsOf(KAFKA_VERSION)));
}

export async function kafkaClasspath(version = KAFKA_VERSION): Promise<string> {
  const artifacts = [`org.apache.kafka:kafka_2.13:${version}`, 'org.slf4j:slf4j-simple:1.7.36'];
  return join(await fetchArtifacts(jarsOf(version), artifacts), '*');
}

/** Starts Apache Kafka with its data and log in `folder`. A folder that was used before keeps its topics. */
export async function launchOnJava(
  folder: string,
  config: BrokerConfig,
  options: { stopsWithParent: boolean; version?: string; formatArguments?: string[] },
): Promise<ChildProcess> {
  const java = [...JVM, '-cp', await kafkaClasspath(options.version)];
  const data = join(folder, 'data');
  const properties = join(folder, 'server.properties');
  // A properties file is Latin-1, with escapes for the rest.
  const escape = (char: string): string => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`;
  const lines = Object.entries<unknown>({ ...config, 'log.dirs': data }).map(
    ([name, value]) => `${name}=${String(value).replace(/[^ -[\]-~]/g, escape)}\n`,
  );
  writeFileSync(properties, lines.join(''));
  if (!existsSync(join(data, 'meta.properties'))) {
    const { formatArguments = ['-t', `A${randomBytes(16).toString('base64url').slice(1)}`] } = options;
    await run('java', [...java, 'kafka.tools.StorageTool', 'format', '-c', properties, ...formatArguments]);
  }
  const stopCommand = options.stopsWithParent ? KILL_GROUP : undefined;
  return launch('java', [...java, 'kafka.Kafka', properties], {
    logFile: join(folder, 'kafka.log'),
    stopCommand,
  });
}

const PLUGIN = 'org.apache.maven.plugins:maven-dependency-plugin:3.6.1';

async function canFetch(name: string): Promise<boolean> {
  return existsSync(cacheFolder(name)) || succeeds('mvn', '--version');
}

/** Fetches `group:artifact:version[:type:classifier]` artifacts once, and returns the folder that holds them. */
export async function fetchArtifacts(
  name: string,
  artifacts: string[],
  options = { transitive: true },
): Promise<string> {
  const folder = cacheFolder(name);
  if (existsSync(folder)) return folder;
  mkdirSync(cacheFolder(''), { recursive: true });
  const scratch = mkdtempSync(`${folder}-`);
  try {
    writeFileSync(join(scratch, 'pom.xml'), pom(artifacts));
    const goal = options.transitive
      ? [`${PLUGIN}:copy-dependencies`, '-DincludeScope=runtime']
      : [`${PLUGIN}:copy`, `-Dartifact=${artifacts.join()}`];
    await run('mvn', ['-B', '-q', ...goal, '-DoutputDirectory=lib'], { cwd: scratch }).catch(
      (error: unknown) => {
        const firstError = /\[ERROR\].*/.exec((error as { stdout?: string }).stdout ?? '')?.[0];
        throw new Error(`Maven could not fetch ${name}: ${firstError ?? String(error)}`);
      },
    );
    // The rename is atomic, so the folder is never half filled. Another process may have created it already.
    if (!existsSync(folder)) renameSync(join(scratch, 'lib'), folder);
    return folder;
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

function pom(artifacts: string[]): string {
  const dependencies = artifacts.map((artifact) => {
    const [group = '', id = '', version = ''] = artifact.split(':');
    return `<dependency><groupId>${group}</groupId><artifactId>${id}</artifactId><version>${version}</version></dependency>`;
  });
  return `<project><modelVersion>4.0.0</modelVersion><groupId>afterthought</groupId><artifactId>fetch</artifactId>
    <version>1</version><packaging>pom</packaging><dependencies>${dependencies.join('')}</dependencies></project>`;
}
