import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { cacheFolder } from '../../src/platform/runtime/package.js';
import { run } from '../../src/platform/local/programs.js';
import { scratchFile, scratchFolder } from './scratch.js';

/** This release of chDB for Python holds ClickHouse 25.8. */
const CHDB = '4.0.2';

async function installChdb() {
  const folder = cacheFolder(`python-chdb-${CHDB}`);
  if (existsSync(folder)) return folder;
  mkdirSync(cacheFolder(''), { recursive: true });
  const scratch = mkdtempSync(`${folder}-`);
  try {
    await run('python3', ['-m', 'pip', 'install', '-q', '--no-deps', '--target', scratch, `chdb==${CHDB}`]);
    if (!existsSync(folder)) renameSync(scratch, folder);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
  return folder;
}

function configWith(grants) {
  const user = `<password/><profile>default</profile><grants>${grants.map((grant) => `<query>${grant}</query>`).join('')}</grants>`;
  const users = scratchFile(
    'users.xml',
    `<clickhouse><profiles><default/></profiles><users><default>${user}</default></users></clickhouse>`,
  );
  return scratchFile('config.xml', `<clickhouse><users_config>${users}</users_config></clickhouse>`);
}

/** The oldest supported engine over HTTP. It needs Python. `profile` holds the user's default settings, and `grants` all their rights. */
export async function startOldestClickHouse(profile = {}, grants = undefined) {
  const folder = scratchFolder() + (grants ? `?config-file=${configWith(grants)}` : '');
  const settings = Object.entries(profile).map(([name, value]) => `${name}=${value}`);
  const child = spawn('python3', [join(import.meta.dirname, 'clickhouse-lts.py'), folder, ...settings], {
    env: { ...process.env, PYTHONPATH: join(await installChdb(), 'chdb') },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const exited = once(child, 'exit');
  const [port] = await Promise.race([once(child.stdout, 'data'), exited.then(() => [])]);
  if (!port) throw new Error('The ClickHouse engine for Python did not start.');
  async function stop() {
    child.kill('SIGKILL');
    await exited;
  }
  return { url: `http://127.0.0.1:${Number(String(port))}`, stop };
}
