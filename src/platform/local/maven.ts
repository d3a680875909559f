import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { run, succeeds } from './programs.js';

const PLUGIN = 'org.apache.maven.plugins:maven-dependency-plugin:3.6.1';

export function cacheFolder(name: string): string {
  return join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'afterthought', name);
}

export async function canFetch(name: string): Promise<boolean> {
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
