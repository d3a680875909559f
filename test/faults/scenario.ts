import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { SeededRandom } from '../../src/platform/statistics/seeded-random.js';
import { event } from '../support/conversations.js';
import { byId, deployment, headersOf } from '../support/deployment.js';
import { completion, judgeSettings, verdict } from '../support/judge-answers.js';
import { serving } from '../support/llm-judge.js';
import { has, kcat } from '../support/programs.js';
import { recount } from '../support/recount.js';

export const LONG = process.env.FAULTS === 'long';
export const RUNS_SLOW_FAULTS = LONG || process.env.FAULTS === 'all';
/** The slowest faults are left out of a plain `npm test`, which lists them as skipped. FAULTS=all adds them, as in CI. */
export const slowFault = it.runIf(RUNS_SLOW_FAULTS);
export const CONCURRENCY = 8;
export const SESSION_TIMEOUT_MS = 3000;
export const OUTAGE_MS = LONG ? 60_000 : 3000;
const SEED = process.env.FAULT_SEED ?? '1';

/** A deployment whose judge answers differently every time, with traffic and the check that follows every fault. */
export async function scenario(name, settings = {}, options = {}) {
  const random = new SeededRandom(`${SEED}/${name}`);
  const answers = new SeededRandom(`${SEED}/${name}/judge`);
  const judge = await serving(async (call) => {
    // The tests count the calls about replies, and a long run also has its subjects named.
    if (call.raw.includes('are about one subject'))
      return judge.calls.pop() && completion({ name: 'things' });
    call.serial = judge.calls.length;
    const rating = () => answers.between(1, 5);
    const answer = verdict({
      helpfulness: rating(),
      clarity: rating(),
      confidence: rating(),
      tone_feedback: String(call.serial),
    });
    await sleep(answers.between(0, 60));
    await judge.before?.(call);
    return completion(answer);
  });
  const site = await deployment(
    {
      ...judgeSettings(judge),
      JUDGE_CONCURRENCY: String(CONCURRENCY),
      KAFKA_SESSION_TIMEOUT_MS: String(SESSION_TIMEOUT_MS),
      AGGREGATE_INTERVAL_MS: '1500',
      ...settings,
    },
    options,
  );
  const valid = new Set();
  const invalid = [];

  /** The next events. One record in 25 is unreadable, and one event in 10 is not to be judged. */
  let made = 0;
  function traffic(count) {
    return Array.from({ length: count }, () => {
      const n = made++;
      if (n % 25 === 7)
        return invalid.push(`bad${n}`) && { key: `bad${n}`, value: n % 2 ? '{"input_text": 1}' : 'junk' };
      valid.add(`e${n}`);
      return event(n, {
        // Two weeks in the quick set, since each is recomputed after every insert.
        occurred_at: Date.UTC(2026, 2, 1 + (n % (LONG ? 20 : 8))),
        reflect: n % 10 !== 3,
        context: { id: `<e${n}>` },
      });
    });
  }
  // Stock kafkajs can lose records when a partition's leader moves, so on a cluster our own producer sends them.
  const feed = (count) => (options.publisher ? publish(traffic(count)) : site.send(traffic(count)));
  function publish(items) {
    const records = items.map((item) => ({
      key: Buffer.from(item.key ?? item.event_id),
      value: Buffer.from(item.value ?? JSON.stringify(item)),
      headers: [],
    }));
    return options.publisher.send(site.topic('interactions'), records, 500_000);
  }

  /** Sends more, and waits until the judge has been asked about some of it: the fault that follows meets work in flight. */
  async function busy(count = 60) {
    const calls = judge.calls.length + random.between(CONCURRENCY, count / 2);
    await feed(count);
    await expect.poll(() => judge.calls.length, { interval: 5 }).toBeGreaterThanOrEqual(calls);
  }

  const independently = async (name, format) =>
    (
      await kcat([
        '-C',
        '-b',
        site.broker,
        '-t',
        site.topic(name),
        '-e',
        '-q',
        '-f',
        format,
        '-X',
        'isolation.level=read_committed',
        '-X',
        'fetch.wait.max.ms=20',
      ])
    )
      .split('\n')
      .filter(Boolean);

  async function expectStored(results) {
    const scores = ({ event_id, type, helpfulness, clarity, confidence, tone_feedback }) => ({
      event_id,
      type,
      helpfulness,
      clarity,
      confidence,
      tone_feedback,
    });
    expect(byId(await site.sql('SELECT * FROM reflections')).map(scores)).toEqual(byId(results).map(scores));
    await expect
      .poll(() => site.sql('SELECT * FROM weekly_metrics ORDER BY week_start'))
      .toMatchObject(recount(results));
  }

  async function expectExactlyOnce() {
    await site.reflected();
    // A transaction's offsets can show before its results do, if the broker that has the results was down.
    await expect.poll(async () => (await site.results()).length).toBeGreaterThanOrEqual(valid.size);
    await site.recorded();
    const results = byId(await site.results());
    expect(results.map((result) => result.event_id).sort()).toEqual([...valid].sort());
    expect(results.filter((result) => result.type === 'reflection_failed')).toEqual([]);

    const letters = await site.read('dead-letters');
    const keyOf = (letter) => String(letter.key).slice(0, 12);
    expect(letters.map(keyOf).sort()).toEqual(invalid.toSorted());
    if (has('kcat')) {
      expect(
        byId(
          await independently('reflections', '%s\n').then((lines) => lines.map((line) => JSON.parse(line))),
        ),
      ).toEqual(results);
      expect((await independently('dead-letters', '%k\n')).map((key) => keyOf({ key })).sort()).toEqual(
        invalid.toSorted(),
      );
    } else console.error('The second reading of the topics is skipped, because it needs kcat.');
    await expectStored(results);
    return {
      results,
      letters: Object.fromEntries(
        letters.map((letter) => [keyOf(letter), { ...letter, headers: headersOf(letter) }]),
      ),
    };
  }

  return { ...site, random, judge, valid, invalid, traffic, feed, busy, expectStored, expectExactlyOnce };
}

export const joins = (worker) => worker.stderr.match(/\.reflect","partitions":.*/g) ?? [];
