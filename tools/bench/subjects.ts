import { subscribe } from 'node:diagnostics_channel';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { quantile, sum } from 'simple-statistics';
import { judgingOf, learnerOf } from '../../src/app.js';
import { Calendar, DAY_MS } from '../../src/contract/week.js';
import { refreshWeeks, weekStates } from '../../src/pipeline/figures/refresh.js';
import { normalise } from '../../src/pipeline/ingest/normalise.js';
import { RecallCache } from '../../src/pipeline/learning/recall-cache.js';
import { recall, RECALL_DEFAULTS } from '../../src/pipeline/learning/recall.js';
import { storeResults } from '../../src/pipeline/record/store-results.js';
import { reflect } from '../../src/pipeline/reflect/reflect.js';
import { SubjectFinder } from '../../src/pipeline/subjects/finder.js';
import { gistOf } from '../../src/pipeline/subjects/requests.js';
import { createLog } from '../../src/platform/runtime/log.js';
import { createRuntime } from '../../src/platform/runtime/runtime.js';
import { parseSettings } from '../../src/platform/settings/settings.js';
import { completion, judgeSettings } from '../../test/support/judge-answers.js';
import { standIn } from '../../test/support/stand-in.js';
import { withScratchStore } from '../scratch-store.js';
import { generator } from '../simulate/traffic.js';

/** This makes 20,000 sessions a week. */
const PER_DAY = 2857;
const JUDGE_MS = 100;
const calendar = new Calendar('UTC');

const children = [];
subscribe('child_process', ({ process }) => children.push(process));

/** That of this process, which holds ClickHouse, and of its children. It needs Linux. */
function cpuMs() {
  const ticksOf = ({ pid }) =>
    sum(readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ').slice(11, 13).map(Number));
  return 10 * sum([process, ...children.filter(({ connected }) => connected)].map(ticksOf));
}

async function cpuOf(work) {
  const before = cpuMs();
  await work();
  return cpuMs() - before;
}

/** Calls each of `calls` a few times a second until `work` is done, and gives their times. */
async function timesDuring(work, calls) {
  let isDone = false;
  const timesOf = async (call) => {
    const times = [];
    for (; !isDone; await sleep(50)) {
      const started = performance.now();
      await call();
      times.push(performance.now() - started);
    }
    return { median: quantile(times, 0.5), p99: quantile(times, 0.99) };
  };
  const [, ...times] = await Promise.all([work().finally(() => (isDone = true)), ...calls.map(timesOf)]);
  return times;
}

/**
 * One app has a week of stored sessions. Then it gets seven earlier weeks, and a ninth comes a day at a time, which
 * brings a rediscovery. Among the measured sessions, no two requests are the same.
 */
export async function subjectCosts(conversations) {
  const [server, stopped] = [await standIn(() => sleep(JUDGE_MS, completion())), new AbortController()];
  const context = { ...createRuntime(createLog('warn')).runtime, signal: stopped.signal };
  const settings = parseSettings(judgeSettings(server));
  const judging = await judgingOf(settings, 'fail', context);
  const embedder = await judging.embedder();
  const { interaction } = normalise(conversations[0], {
    place: 'bench',
    time: Date.now(),
    defaultUserId: 'u',
  });
  const judge = () => reflect(interaction, judging.policy, context.signal);
  const result = await judge();

  const { uniform } = generator(0);
  const any = (items) => items[Math.floor(uniform() * items.length)];
  const words = conversations.flatMap(({ output_text }) => output_text.match(/[a-z]{4,}/g) ?? []);
  const sessions = (from, until, app = 'app') =>
    Array.from({ length: (until - from) * PER_DAY }, (_, at) => ({
      ...result,
      app,
      event_id: `e${from * PER_DAY + at}`,
      occurred_at: new Date(Date.UTC(2026, 0, 5) + (from + at / PER_DAY) * DAY_MS).toISOString(),
      occurred_at_defaulted: false,
      input_text: [
        ...any(conversations).input_text.split(/\s+/).slice(0, 10),
        any(words),
        any(words),
        any(words),
      ].join(' '),
    }));

  return withScratchStore(async (store) => {
    const newFinder = () =>
      new SubjectFinder({ store, calendar, embedder, llm: undefined, signal: context.signal });
    let finder = newFinder();
    const refresh = async () => refreshWeeks(store, await weekStates(store), []);
    async function record(results) {
      for (let at = 0; at < results.length; at += 2000)
        await storeResults(store, calendar, results.slice(at, at + 2000));
      await refresh();
    }
    async function msPerSession(batches) {
      let [all, bare] = [0, 0];
      for (const results of batches) {
        await record(results);
        all += await cpuOf(() =>
          finder
            .catchUp()
            .then(refresh)
            .then(() => finder.catchUp()),
        );
        bare += await cpuOf(() =>
          embedder.embed(
            results.map(({ input_text }) => gistOf(input_text) ?? ''),
            context.signal,
            'background',
          ),
        );
      }
      return { all: all / batches.flat().length, bare: bare / batches.flat().length };
    }
    await embedder.load('background');
    const stored = await msPerSession([sessions(49, 56)]);
    // Each of these requests comes 40 times in a row, which spares the model and leaves a sample varied.
    await record(
      sessions(0, 49).map((one, at, all) => ({ ...one, input_text: all[at - (at % 40)].input_text })),
    );
    await finder.catchUp().then(refresh);
    const discoveries = async () => (await store.row('SELECT max(serial) AS serial FROM discoveries')).serial;
    const before = await discoveries();
    // The first finder would rest after that discovery.
    finder = newFinder();
    const daily = await msPerSession(Array.from({ length: 7 }, (_, day) => sessions(56 + day, 57 + day)));
    const rediscoveries = (await discoveries()) - before;
    if (rediscoveries === 0) throw new Error('The ninth week brought no rediscovery.');
    console.error({ rediscoveries });

    const memory = {
      ...result.memory,
      should_store: true,
      memory_type: 'lesson',
      summary: 'State how long a refund takes.',
    };
    await record([{ ...result, app: 'recalled', memory }]);
    const [learner, cache] = [
      await learnerOf(settings, judging, { ...context, store: store.forRecalls() }, 'live'),
      new RecallCache(),
    ];
    const query = { ...RECALL_DEFAULTS, app: 'recalled', user: 'u', query: 'When will I get my money back?' };
    const calls = [() => recall(learner, query, cache), judge];
    await calls[0]();
    await record(sessions(59, 63, 'another'));
    finder = newFinder();
    const idle = await timesDuring(() => sleep(30_000), calls);
    const requests = sessions(0, 4).map(({ input_text }) => input_text);
    const bare = await timesDuring(() => embedder.embed(requests, context.signal, 'background'), calls);
    const busy = await timesDuring(() => finder.catchUp(), calls);
    stopped.abort();
    server.down();
    return {
      stored,
      daily,
      recall: { idle: idle[0], bare: bare[0], busy: busy[0] },
      judge: { idle: idle[1], bare: bare[1], busy: busy[1] },
    };
  });
}
