// LLAMA_MODEL=model.gguf npm run test:opt-in -- llama
// Needs llama.cpp's `llama-server` on PATH. RATED_FILE adds agreement with people's ratings; ROWS says how many.
import { join } from 'node:path';
import { expect, it, onTestFinished, vi } from 'vitest';
import { freePort } from '../../src/platform/local/broker-config.js';
import { KILL_GROUP, launch } from '../../src/platform/local/programs.js';
import { cli } from '../support/cli.js';
import { events } from '../support/conversations.js';
import { jsonLines, scratchFile, scratchFolder } from '../support/scratch.js';

const { LLAMA_MODEL, RATED_FILE, ROWS = '6' } = process.env;

it('gets valid verdicts from a real llama.cpp server', async () => {
  expect(LLAMA_MODEL, 'Set LLAMA_MODEL to a GGUF file').toBeTruthy();
  const port = await freePort();
  const args = [
    '-m',
    LLAMA_MODEL,
    '--host',
    '127.0.0.1',
    '--port',
    String(port),
    '-c',
    '8192',
    '-np',
    '1',
    '-fa',
    'off',
  ];
  const server = launch('llama-server', args, {
    logFile: join(scratchFolder(), 'log'),
    stopCommand: KILL_GROUP,
  });
  onTestFinished(() => server.kill('SIGKILL'));
  const url = `http://127.0.0.1:${port}`;
  await vi.waitUntil(
    () =>
      fetch(`${url}/health`).then(
        ({ ok }) => ok,
        () => false,
      ),
    { timeout: 120_000, interval: 500 },
  );
  const env = {
    JUDGE_URL: `${url}/v1`,
    JUDGE_MODEL: 'local',
    JUDGE_CONCURRENCY: '1',
    JUDGE_TIMEOUT_MS: '300000',
    JUDGE_MAX_INPUT_CHARS: '3000',
    JUDGE_MAX_TOKENS: '500',
  };

  if (RATED_FILE) {
    const { stdout, stderr } = await cli(['calibrate', RATED_FILE, '--limit', ROWS], env);
    console.log(stdout, stderr.match(/^line .*/gm) ?? '');
    expect(stdout).toMatch(/gave a verdict on [1-9]/);
    return;
  }
  const { rows } = await cli(
    ['reflect', '--json', scratchFile('events.jsonl', jsonLines(events(Number(ROWS))))],
    env,
  );
  const valid = rows.filter(({ type }) => type === 'reflection_completed');
  console.log(
    `${valid.length} of ${rows.length} verdicts are valid`,
    rows.map(
      (row) => row.detail ?? [row.helpfulness, row.confidence, row.output_tokens, row.judge_latency_ms],
    ),
  );
  // A score between two ratings shows that the server's logprobs were read.
  expect(valid.some(({ helpfulness }) => helpfulness % 0.25 !== 0)).toBe(true);
});
