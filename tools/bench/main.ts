// npm run bench -- [--data conversations.jsonl] [case …]      BENCH_PROFILE=1 also writes CPU profiles.
import { cpus } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { mean, quantile } from 'simple-statistics';
import { table } from '../../src/cli/terminal.js';
import { MAX_HELD_BYTES } from '../../src/pipeline/ingest/spans/open-traces.js';
import { newKafka } from '../../src/platform/kafka/driver/connection.js';
import { otlpBatch, retrievalTrace } from '../../test/support/spans.js';
import { dashboardTimes } from './dashboard.js';
import { detectionMs } from './detection.js';
import { distillation } from './distillation.js';
import { recallLatency } from './recall.js';
import { refreshCosts } from './refresh.js';
import { conversationsIn, MEAN_LATENCY_S, rateBetween, startRig } from './rig.js';
import { sessionCosts } from './sessions.js';
import { startupTimes } from './startup.js';
import { subjectCosts } from './subjects.js';
import { importCost } from './tags.js';
import { topicBytes } from './topic-bytes.js';
import { openTraces } from './traces.js';

const BACKLOG = 150_000;
const COMMIT_INTERVAL_MS = 100;
const { values, positionals } = parseArgs({ options: { data: { type: 'string' } }, allowPositionals: true });
const conversations = conversationsIn(values.data);
const rig = await startRig(conversations);
const lines = [];

function report(name, measured, baseline, unit, target) {
  const ratio = measured / baseline;
  const met = target.atLeast ? ratio >= target.atLeast : ratio <= target.atMost;
  const wanted = target.atLeast ? `at least ${target.atLeast}` : `at most ${target.atMost}`;
  lines.push([
    name,
    +measured.toPrecision(4),
    +baseline.toPrecision(4),
    unit,
    ratio.toPrecision(3),
    wanted,
    met ? 'met' : 'MISSED',
  ]);
  console.error(lines.at(-1).join('  '));
}

/** Rows a second, after 10 s for the slow calls to build up. */
async function steadyRate({ ask, reaching }, seconds = 30) {
  await reaching(1);
  await sleep(10_000);
  const from = await reaching((await ask()).rows + 1);
  rig.judge.latencies = [];
  await sleep(1000 * seconds);
  const to = await reaching((await ask()).rows + 1);
  const { latencies } = rig.judge;
  return {
    rate: rateBetween(from, to),
    calls: latencies.length / (to.seconds - from.seconds),
    limit: 256_000 / mean(latencies),
  };
}

/** A busy process can leave a minute between its passes over subjects and sessions, so this takes longer. */
async function steadyRateWithSessions(service) {
  const measured = await steadyRate(service, 150);
  const { verdicts, subjects } = await service.ask('work');
  if (!verdicts || !subjects) throw new Error('Sessions or subjects were not at work.');
  report('calls for replies and sessions, against the limit', measured.calls, measured.limit, 'calls/s', {
    atLeast: 0.9,
  });
  return measured;
}

/** Rows a second, and the process's CPU time for each row, from the first tenth of a backlog to its end. */
const draining =
  (size) =>
  async ({ reaching }) => {
    const from = await reaching(size / 10);
    const to = await reaching(size);
    const cpuMs = (1000 * (to.cpuSeconds - from.cpuSeconds)) / (to.rows - from.rows);
    return { rate: rateBetween(from, to), cpuMs, peak: to.peakMegabytes };
  };

async function drain(name, size, settings = {}) {
  const drained = await rig.against(name, await rig.input(3, size), settings, draining(size));
  console.error(`${name}: ${drained.cpuMs.toFixed(2)} ms of CPU for each of ${size} events`);
  return drained;
}

const CASES = {
  async judge() {
    const one = await rig.against(
      'service',
      await rig.input(1, 60_000, true),
      rig.remote,
      steadyRateWithSessions,
    );
    const ours = await rig.against('service', await rig.input(12, 18_000), rig.remote, steadyRate);
    for (const [name, { rate, limit }] of Object.entries({ '1 partition': one, '12 partitions': ours }))
      report(`slow judge, ${name}, against its limit`, rate, limit, 'rows/s', { atLeast: 0.9 });
    const usual = await rig.against('eachMessage', await rig.input(12, 18_000), rig.remote, steadyRate);
    report('slow judge, against eachMessage', ours.rate, usual.rate, 'rows/s', { atLeast: 15 });
  },

  async llm() {
    const [bare, ours] = [
      await drain('bareLlm', BACKLOG, rig.instant),
      await drain('service', BACKLOG, rig.instant),
    ];
    report('instant LLM judge, against a bare loop', ours.rate, bare.rate, 'rows/s', { atLeast: 0.7 });
  },

  async throughput() {
    const [bare, free, builtin] = [
      await drain('bare', BACKLOG),
      await drain('free', BACKLOG),
      await drain('service', BACKLOG),
    ];
    report('free judge, against a bare loop', free.rate, bare.rate, 'rows/s', { atLeast: 0.55 });
    report('built-in judge, against the free one', builtin.rate, free.rate, 'rows/s', { atLeast: 0.4 });
  },

  async memory() {
    const [small, large] = [await drain('service', BACKLOG / 10), await drain('service', BACKLOG)];
    report('peak memory, 10 times the backlog', large.peak, small.peak, 'MB', { atMost: 1.15 });
  },

  async bytes() {
    const size = BACKLOG / 10;
    const { sent, uncompressed } = await rig.against(
      'service',
      await rig.input(3, size),
      {},
      async ({ reaching, results }) => {
        await reaching(size);
        return topicBytes(rig.broker.address, results, size);
      },
    );
    report('a result on its topic, against uncompressed', sent / size, uncompressed / size, 'bytes', {
      atMost: 0.333,
    });
  },

  async delay() {
    const topic = await rig.input(3, 0);
    const perMs = 128 / MEAN_LATENCY_S / 1000;
    const delays = await rig.against('service', topic, rig.remote, async ({ results, reaching }) => {
      const seen = [];
      const subscriber = newKafka(rig.cluster.connection).consumer({
        groupId: 'subscriber',
        maxWaitTimeInMs: 100,
      });
      await subscriber.subscribe({ topic: results, fromBeginning: true });
      await subscriber.run({
        autoCommit: false,
        async eachMessage({ message }) {
          const { occurred_at, tone_feedback } = JSON.parse(message.value);
          seen.push({
            sent: Date.parse(occurred_at),
            added: Date.now() - Date.parse(occurred_at) - Number(tone_feedback),
          });
        },
      });
      await rig.send(topic, 30);
      await reaching(10);
      const started = Date.now();
      for (let sent = 0; Date.now() - started < 50_000; await sleep(20)) {
        const due = Math.floor((Date.now() - started) * perMs) - sent;
        await rig.send(topic, due);
        sent += due;
      }
      await subscriber.disconnect();
      return seen.filter(({ sent }) => sent > started + 10_000).map(({ added }) => added);
    });
    report(
      'added delay at half load, p99, against the commit interval',
      quantile(delays, 0.99),
      COMMIT_INTERVAL_MS,
      'ms',
      { atMost: 3 },
    );
  },

  async refresh() {
    const [small, large] = [await refreshCosts(1e5), await refreshCosts(1e6)];
    console.error({ small, large });
    const refresh = 'refresh after 1,000 events in a week of 1 million rows';
    report(`${refresh}, against a recount`, large.refresh, large.recount, 'ms of CPU', { atMost: 0.05 });
    report(`${refresh}, against 100,000`, large.refresh, small.refresh, 'ms of CPU', { atMost: 2 });
  },

  async detection() {
    report(
      "checking 1,000 slices for alerts, against the aggregator's interval",
      await detectionMs(),
      10_000,
      'ms',
      { atMost: 0.1 },
    );
  },

  tags() {
    const [plain, tagged, large] = [
      [3000, 0],
      [3000, 16],
      [30_000, 16],
    ].map((size) => importCost(conversations, ...size));
    const name = 'importing 3,000 events with 16 tags, against none';
    report(name, tagged.seconds, plain.seconds, 's of CPU', { atMost: 3 });
    report(name, tagged.megabytes, plain.megabytes, 'MB', { atMost: 2 });
    report('ten times those events', large.seconds, tagged.seconds, 's of CPU', { atMost: 12 });
  },

  async traces() {
    const { idle, holding, peak, seconds } = await openTraces(rig.broker.address, 100_000);
    console.error({ idle, holding, peak, seconds });
    report(
      'growth of memory with 100,000 open traces, against the bound on their spans',
      peak - idle,
      MAX_HELD_BYTES / 2 ** 20,
      'MB',
      { atMost: 3 },
    );
  },

  async otlp() {
    const size = BACKLOG / 5;
    const direct = await drain('service', size);
    const posted = await rig.against('service', await rig.input(3, 0), {}, async (subject) => {
      async function post(from) {
        const spans = Array.from({ length: 250 }, (_, at) =>
          retrievalTrace(from + at, conversations[(from + at) % conversations.length]),
        ).flat();
        const request = {
          method: 'POST',
          headers: { 'content-type': 'application/json' },
          body: JSON.stringify(otlpBatch(...spans)),
        };
        while (!(await fetch(`${subject.url}/v1/traces`, request).catch(() => ({}))).ok) await sleep(250);
      }
      await post(size);
      const from = await subject.reaching(250);
      for (let sent = 0; sent < size; sent += 250) await post(sent);
      const to = await subject.reaching(size + 250);
      return { rate: rateBetween(from, to), cpuMs: (1000 * (to.cpuSeconds - from.cpuSeconds)) / size };
    });
    console.error(posted);
    report(
      'CPU time for a posted trace of four spans, against an event from Kafka',
      posted.cpuMs,
      direct.cpuMs,
      'ms',
      { atMost: 3 },
    );
  },

  async startup() {
    const { node, help, ...others } = await startupTimes(rig.broker.address);
    console.error(others);
    report('--help, against a bare node', help, node, 'ms', { atMost: 5 });
  },

  async distill() {
    const [small, large] = [await distillation(10_000), await distillation(100_000)];
    console.error({ small, large });
    report(
      'distilling 100,000 lessons, against ten times the time for 10,000',
      large.seconds,
      10 * small.seconds,
      's',
      { atMost: 1.5 },
    );
  },

  async recall() {
    const { found, p99, bare, beside, ...more } = await recallLatency(10_000);
    console.error(more);
    report('stored lessons found among 10,000', found, 1, 'share', { atLeast: 0.99 });
    report('p99 of recall, against that of SELECT 1', p99, bare, 'ms', { atMost: 3 });
    report('p99 of recall beside a query of 3 s, against its usual one', beside, p99, 'ms', { atMost: 2 });
  },

  async subjects() {
    const { stored, daily, ...calls } = await subjectCosts(conversations);
    console.error({ stored, daily, ...calls });
    for (const [name, { all, bare }] of Object.entries({ stored, daily }))
      report(
        `CPU time for a ${name} session's subject beyond a bare call of the model, against 5 ms`,
        all - bare,
        5,
        'ms',
        { atMost: 1 },
      );
    // Any other process slows a machine with few cores, so the calls are also timed beside the model alone.
    for (const [name, { busy, ...baselines }] of Object.entries(calls))
      for (const [against, baseline] of Object.entries(baselines))
        for (const figure of ['median', 'p99'])
          report(
            `${figure} of a ${name} call while subjects are found, against ${against === 'idle' ? 'before' : 'beside the bare model'}`,
            busy[figure],
            baseline[figure],
            'ms',
            { atMost: figure === 'p99' ? 2 : 1.2 },
          );
  },

  async sessions() {
    const [small, large] = [await sessionCosts(1e5), await sessionCosts(1e6)];
    for (const [figure, name] of Object.entries({ finding: 'finding', whole: 'finding and judging' }))
      report(
        `${name} 250 ended sessions among 1 million rows, against 100,000`,
        large[figure],
        small[figure],
        'ms',
        { atMost: 1.5 },
      );
  },

  async dashboard() {
    for (const [name, ms] of await dashboardTimes(1e6))
      report(`${name}, with 1 million reflections, against a second`, ms, 1000, 'ms', { atMost: 1 });
  },

  async idle() {
    await rig.against('service', await rig.input(12, 1000), {}, async ({ ask, reaching }) => {
      await reaching(1000);
      // Subjects, figures and alerts follow one another, each at its own interval.
      await sleep(60_000);
      const from = await ask('usage');
      await sleep(30_000);
      const to = await ask('usage');
      report(
        'idle, 12 partitions, against one core',
        to.cpuSeconds - from.cpuSeconds,
        to.seconds - from.seconds,
        's',
        { atMost: 0.03 },
      );
    });
  },
};

for (const name of positionals.length > 0 ? positionals : Object.keys(CASES)) await CASES[name]();
await rig.stop();
const bytes = Math.round(mean(conversations.map((one) => Buffer.byteLength(JSON.stringify(one)))));
console.log(
  `${cpus().length} cores of ${cpus()[0].model}, Node ${process.version}, conversations of ${bytes} bytes on average`,
);
console.log(table(['case', 'measured', 'baseline', 'unit', 'ratio', 'target', ''], lines));
process.exit();
