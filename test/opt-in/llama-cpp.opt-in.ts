// LLAMA_MODEL=model.gguf npm run test:opt-in -- llama
// Needs llama.cpp's `llama-server` on PATH. RATED_FILE adds agreement with people's ratings; ROWS says how many.
import { join } from 'node:path';
import { expect, it, onTestFinished, vi } from 'vitest';
import { freePort } from '../../src/platform/local/broker-config.js';
import { KILL_GROUP, launch } from '../../src/platform/local/programs.js';
import { cli } from '../support/cli.js';
import { events } from '../support/conversations.js';
import { jsonLines, scratchFile, scratchFolder } from '../support/scratch.js';
import { REQUESTS } from '../support/whole-sessions.js';

const { LLAMA_MODEL, RATED_FILE, ROWS = '6' } = process.env;

async function settingsOfServer() {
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
  return {
    JUDGE_URL: `${url}/v1`,
    JUDGE_MODEL: 'local',
    JUDGE_CONCURRENCY: '1',
    JUDGE_TIMEOUT_MS: '300000',
    JUDGE_MAX_INPUT_CHARS: '3000',
    JUDGE_MAX_TOKENS: '500',
  };
}

it('gets valid verdicts from a real llama.cpp server', async () => {
  const env = await settingsOfServer();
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

it('gets valid verdicts on whole sessions from it', async () => {
  const rows = Object.entries(REQUESTS).flatMap(([session_id, requests]) =>
    requests.map((input_text, sequence) => ({
      session_id,
      sequence,
      input_text,
      output_text: 'Open Billing, and choose Export as PDF or CSV.',
    })),
  );
  const tried = await cli(
    ['try', '--sessions', '--json', scratchFile('sessions.jsonl', jsonLines(rows))],
    await settingsOfServer(),
  );
  console.log(
    tried.rows.map(({ resolution, cause, summary, detail }) => detail ?? [resolution, cause, summary]),
  );
  expect(tried.rows.map(({ reason }) => reason)).toEqual([null, null]);
});
