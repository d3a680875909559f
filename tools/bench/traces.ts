import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { freePort } from '../../src/platform/local/broker-config.js';
import { otlpBatch, retrievalTrace } from '../../test/support/spans.js';

const MAIN = join(import.meta.dirname, '../../dist/cli/main.js');
const AT_ONCE = 250;

/** Opens this many traces, each with a span of about 1.5 kB, and then sends the rest of their spans. */
export async function openTraces(brokers, count) {
  const port = await freePort();
  const DATA_DIR = mkdtempSync(join(tmpdir(), 'afterthought-'));
  const env = {
    KAFKA_BROKERS: brokers,
    TOPIC_PREFIX: 'traces',
    DATA_DIR,
    LOG_LEVEL: 'error',
    TRACE_IDLE_SECONDS: '3600',
  };
  const services = ['http', 'split'].map((role, at) =>
    spawn(process.execPath, [MAIN, 'run', '--roles', role], {
      env: { ...env, PORT: String(port + at) },
      stdio: 'inherit',
    }),
  );
  let peak = 0;
  async function measure() {
    const text = await fetch(`http://127.0.0.1:${port + 1}/metrics`).then(
      (response) => response.text(),
      () => '',
    );
    const value = (name) => Number(new RegExp(`^${name} (\\S+)`, 'm').exec(text)?.[1]);
    peak = Math.max(peak, value('process_resident_memory_bytes') / 2 ** 20 || 0);
    return {
      open: value('afterthought_open_traces'),
      done: value('afterthought_spans_total{outcome="interaction"}'),
    };
  }
  async function until(holds) {
    while (!holds(await measure())) await sleep(250);
  }
  async function send(from, end, pick) {
    for (let at = from; at < end; at += AT_ONCE) {
      const spans = Array.from({ length: Math.min(AT_ONCE, end - at) }, (_, n) =>
        pick(retrievalTrace(at + n)),
      ).flat();
      const request = {
        method: 'POST',
        headers: { 'content-type': 'application/json' },
        body: JSON.stringify(otlpBatch(...spans)),
      };
      while (!(await fetch(`http://127.0.0.1:${port}/v1/traces`, request).catch(() => ({}))).ok)
        await sleep(250);
      if (at % 5000 === 0) await measure();
    }
  }

  await send(count, count + 1, (spans) => spans);
  await until(({ done }) => done === 1);
  const idle = peak;
  await send(0, count, ([search]) => ({ ...search, name: 'x'.repeat(1000) }));
  await until(({ open }) => open === count);
  const [holding, started] = [peak, performance.now()];
  await send(0, count, (spans) => spans.slice(1));
  await until(({ open, done }) => open === 0 && done === count + 1);
  const seconds = (performance.now() - started) / 1000;
  await Promise.all(services.map((service) => service.kill() && once(service, 'exit')));
  rmSync(DATA_DIR, { recursive: true });
  return { idle, holding, peak, seconds };
}
