import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { probit } from 'simple-statistics';
import { Cluster } from '../../src/platform/kafka/driver/cluster.js';
import { Publisher } from '../../src/platform/kafka/driver/publisher.js';
import { freePort } from '../../src/platform/local/broker-config.js';
import { createLog } from '../../src/platform/runtime/log.js';
import { SeededRandom } from '../../src/platform/statistics/seeded-random.js';
import { startBroker } from '../../test/support/broker.js';
import { PAIRS } from '../../test/support/conversations.js';
import { completion, judgeSettings, verdict } from '../../test/support/judge-answers.js';
import { standIn } from '../../test/support/stand-in.js';

/** Log-normal, with a median of 0.5 s and a 99th percentile of 5 s. */
const SIGMA = Math.log(10) / 2.3263;
export const MEAN_LATENCY_S = 0.5 * Math.exp(SIGMA ** 2 / 2);

/** With these, one answer also serves for a whole session, and for a subject's name. */
const OF_A_SESSION = {
  resolution: 4,
  cause: null,
  failed_reply: null,
  summary: 'It went well.',
  name: 'things',
};

/** From a JSON Lines file, or else our samples joined up to about the 2.4 kB of a real conversation. */
export function conversationsIn(file) {
  if (file) {
    const rows = readFileSync(file, 'utf8')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    return rows.map(({ input_text, output_text, history }) => ({ input_text, output_text, history }));
  }
  const some = (from, count, side) =>
    Array.from({ length: count }, (_, at) => PAIRS[(from + at) % PAIRS.length][side]).join('\n\n');
  return PAIRS.map((_, n) => ({
    input_text: some(n, 6, 0),
    output_text: some(n, 6, 1),
    history: [{ role: 'system', content: some(n + 6, 2, 1) }],
  }));
}

/** Answers at once, without parsing the request, so that it takes little CPU from what is measured. */
async function startInstantJudge() {
  const answer = Buffer.from(JSON.stringify(completion().body));
  const server = createServer({ keepAliveTimeout: 60_000 }, (request, response) => {
    response.setHeader('content-type', 'application/json');
    request.resume().on('end', () => response.end(answer));
  });
  await once(server.listen({ port: 0, host: '127.0.0.1', backlog: 2048 }), 'listening');
  return { url: `http://127.0.0.1:${server.address().port}`, down: () => server.close() };
}

export async function startRig(conversations) {
  const broker = await startBroker();
  const cluster = new Cluster({ brokers: [broker.address], log: createLog('silent') });
  const publisher = new Publisher(cluster.connection);
  const random = new SeededRandom('bench');
  const judge = await standIn(async () => {
    const started = performance.now();
    await sleep(500 * Math.exp(SIGMA * probit(random.fraction())));
    const ms = performance.now() - started;
    judge.latencies.push(ms);
    return completion(
      verdict({ helpfulness: random.between(1, 5), tone_feedback: String(ms), ...OF_A_SESSION }),
    );
  });
  Object.assign(judge, { keepCalls: false, latencies: [] });

  const instantJudge = await startInstantJudge();

  let made = 0;
  const weekAgo = Date.now() - 7 * 86_400_000;
  /** With `inSessions`, four events make a session, and they come a second apart from a week ago on. So sessions keep ending. */
  function send(topic, count, inSessions = false) {
    const now = Date.now();
    const records = Array.from({ length: count }, () => {
      const n = made++;
      const event = {
        ...conversations[n % conversations.length],
        event_id: `e${n}`,
        user_id: `u${n % 1000}`,
        occurred_at: new Date(inSessions ? weekAgo + 1000 * n : now).toISOString(),
        ...(inSessions && { session_id: `s${n >> 2}` }),
      };
      return {
        topic,
        key: Buffer.from(event.event_id),
        value: Buffer.from(JSON.stringify(event)),
        headers: [],
      };
    });
    return publisher.send(topic, records, 1_000_000);
  }

  const inputs = new Set();
  async function input(partitions, count, inSessions = false) {
    const topic = `input-${partitions}-${count}-${inSessions}`;
    if (inputs.has(topic)) return topic;
    inputs.add(topic);
    await cluster.ensureTopic({ topic, partitions });
    for (let sent = 0; sent < count; sent += 1000) await send(topic, 1000, inSessions);
    return topic;
  }

  let runs = 0;
  /** Runs `measure` against a new process with a new store and group. */
  async function against(name, topic, settings, measure) {
    const DATA_DIR = mkdtempSync(join(tmpdir(), 'afterthought-bench-'));
    const TOPIC_PREFIX = `run${runs++}`;
    const results = `${TOPIC_PREFIX}.reflections`;
    await cluster.ensureTopic({ topic: results, partitions: await cluster.partitionCount(topic) });
    const env = {
      KAFKA_BROKERS: broker.address,
      TOPIC_INTERACTIONS: topic,
      TOPIC_PREFIX,
      DATA_DIR,
      PORT: String(await freePort()),
      ...settings,
    };
    const execArgv = process.env.BENCH_PROFILE ? ['--cpu-prof', `--cpu-prof-name=${name}.cpuprofile`] : [];
    const child = fork(join(import.meta.dirname, 'subject.js'), [name], {
      env,
      execArgv,
      stdio: ['ignore', 2, 2, 'ipc'],
    });
    await once(child, 'message');
    const ask = async (question = 'rows') => child.send(question) && (await once(child, 'message'))[0];
    async function reaching(rows) {
      for (let state; ; await sleep(100)) if ((state = await ask()).rows >= rows) return state;
    }
    try {
      return await measure({ ask, reaching, results, url: `http://127.0.0.1:${env.PORT}` });
    } finally {
      child.disconnect();
      await once(child, 'exit');
      rmSync(DATA_DIR, { recursive: true, force: true });
    }
  }

  return {
    broker,
    cluster,
    judge,
    remote: { ...judgeSettings(judge), JUDGE_CONCURRENCY: '256' },
    instant: { ...judgeSettings(instantJudge), JUDGE_CONCURRENCY: '256' },
    send,
    input,
    against,
    stop: () =>
      Promise.all([judge.down(), instantJudge.down(), publisher.close(), cluster.close(), broker.stop()]),
  };
}

export const rateBetween = (from, to) => (to.rows - from.rows) / (to.seconds - from.seconds);
