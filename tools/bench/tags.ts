import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { generator } from '../simulate/traffic.js';

const MAIN = join(import.meta.dirname, '../../dist/cli/main.js');
const REPORT = `data:text/javascript,process.on('exit', () => console.error(JSON.stringify(process.resourceUsage())))`;

/** What `reflect` costs for four weeks of events, each with this many tags of 90 values. */
export function importCost(conversations, events, tags) {
  const { uniform } = generator(0);
  const input = Array.from({ length: events }, (_, n) =>
    JSON.stringify({
      ...conversations[Math.floor(uniform() * conversations.length)],
      event_id: `e${n}`,
      occurred_at: Date.UTC(2026, 2, 2) + Math.floor((n / events) * 28 * 86_400_000),
      model: 'm1',
      version: 'v1',
      tags: Object.fromEntries(
        Array.from({ length: tags }, (_, tag) => [`t${tag}`, `v${Math.floor(90 * uniform())}`]),
      ),
    }),
  ).join('\n');
  const env = { DATA_DIR: mkdtempSync(join(tmpdir(), 'afterthought-')) };
  spawnSync(process.execPath, [MAIN, 'migrate'], { env });
  const { status, stderr } = spawnSync(
    process.execPath,
    ['--import', REPORT, MAIN, 'reflect', '-', '--json'],
    {
      env,
      input,
      stdio: ['pipe', 'ignore', 'pipe'],
      encoding: 'utf8',
    },
  );
  rmSync(env.DATA_DIR, { recursive: true });
  if (status !== 0) throw new Error(stderr);
  const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(stderr.trim().split('\n').at(-1));
  return { seconds: (userCPUTime + systemCPUTime) / 1e6, megabytes: maxRSS / 1024 };
}
