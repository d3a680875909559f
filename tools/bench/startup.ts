import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { median } from 'simple-statistics';
import { freePort } from '../../src/platform/local/broker-config.js';

const MAIN = join(import.meta.dirname, '../../dist/cli/main.js');

function msToRun(args, env) {
  return median(
    Array.from({ length: 7 }, () => {
      const started = performance.now();
      if (spawnSync(process.execPath, args, { env }).status !== 0)
        throw new Error(`${args.join(' ')} failed.`);
      return performance.now() - started;
    }),
  );
}

/** The service is timed until it is ready, first with a new store and new topics, and then with those. */
export async function startupTimes(KAFKA_BROKERS) {
  const env = {
    KAFKA_BROKERS,
    TOPIC_PREFIX: 'startup',
    DATA_DIR: mkdtempSync(join(tmpdir(), 'afterthought-')),
    PORT: String(await freePort()),
  };
  async function msToServe() {
    const started = performance.now();
    const service = spawn(process.execPath, [MAIN, 'run'], { env, stdio: 'ignore' });
    for (const path of ['api/weekly', 'readyz'])
      while (!(await fetch(`http://127.0.0.1:${env.PORT}/${path}`).catch(() => ({}))).ok) await sleep(50);
    const ms = performance.now() - started;
    service.kill();
    await once(service, 'exit');
    return ms;
  }
  const times = {
    first: await msToServe(),
    later: await msToServe(),
    node: msToRun(['-e', ''], env),
    help: msToRun([MAIN, '--help'], env),
    weekly: msToRun([MAIN, 'weekly'], env),
  };
  rmSync(env.DATA_DIR, { recursive: true, force: true });
  return times;
}
