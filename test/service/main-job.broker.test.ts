import { describe, expect, it } from 'vitest';
import { resultSchema } from '../../src/contract/result.js';
import { weeklyMetricsSchema } from '../../src/contract/weekly-metrics.js';
import { event, events } from '../support/conversations.js';
import { byId, deployment, headersOf, idsOf } from '../support/deployment.js';
import { completion, judgeSettings } from '../support/judge-answers.js';
import { serving } from '../support/llm-judge.js';
import { recount } from '../support/recount.js';
import { jsonLines, scratchFile, scratchFolder } from '../support/scratch.js';

const overWeeks = (n) => ({
  occurred_at: new Date(Date.UTC(2025, 11, 20) + ((n * 7919) % 500) * 3_600_000).toISOString(),
  app: `app-${n % 2}`,
  user_id: `user-${n % 5}`,
  reflect: n % 10 !== 0,
});

describe('the service', () => {
  it('gives a subscriber and SQL exactly one result per event, with equal scores, and the weekly figures of a recount', async () => {
    const site = await deployment({ DATA_DIR: scratchFolder() }, { partitions: 0 });
    const sent = events(508, overWeeks);
    site.run();
    const file = scratchFile('events.jsonl', jsonLines([...sent, ...sent.slice(0, 50)]));
    expect((await site.cli(['publish', file])).stdout.split('\n')).toEqual(
      [...sent, ...sent.slice(0, 50)].map((one) => one.event_id).concat(''),
    );
    await site.recorded();

    const results = byId(await site.results());
    expect(idsOf(results)).toEqual(idsOf(sent));
    for (const result of results) expect(resultSchema.strict().parse(result)).toEqual(result);

    const columns = [
      'event_id',
      'reflection_id',
      'type',
      'helpfulness',
      'clarity',
      'alignment_score',
      'confidence',
      'principle_scores',
      'concerns',
      'occurred_at',
    ];
    const rows = await site.rowsOf(['sql', `SELECT ${columns} FROM reflections`]);
    expect(byId(rows)).toEqual(
      results.map((result) => Object.fromEntries(columns.map((name) => [name, result[name]]))),
    );
    expect(new Set(rows.map((row) => row.helpfulness)).size).toBeGreaterThan(20);

    const weeks = recount(results).map((week) => ({ ...week, closed: true }));
    await expect
      .poll(() => site.sql('SELECT * FROM weekly_metrics ORDER BY week_start'))
      .toMatchObject(weeks);
    expect(await site.rowsOf(['weekly'])).toMatchObject(weeks);

    const latest = async () => [
      ...new Map(
        (await site.read('weekly-metrics')).map(({ key, value }) => [String(key), JSON.parse(value)]),
      ),
    ];
    await expect
      .poll(async () =>
        (await latest())
          .map(([, row]) => row)
          .filter((row) => row.scope === 'overall')
          .sort((a, b) => a.week_start.localeCompare(b.week_start)),
      )
      .toMatchObject(weeks);
    const published = await latest();
    expect(new Set(published.map(([, row]) => row.scope))).toEqual(new Set(['overall', 'app', 'model']));
    for (const [key, row] of published) {
      expect(weeklyMetricsSchema.strict().parse(row)).toEqual(row);
      expect(JSON.parse(key)).toEqual([row.week_start, row.judge, row.scope, row.key]);
    }
  });

  it('keeps the key, partition and trace headers, skips without text, and moves past unreadable records', async () => {
    const site = await deployment();
    const timestamp = String(Date.now() - 60_000);
    const headers = { traceparent: '00-abc-def-01', tenant: 'acme', constructor: 'odd' };
    await site.send([
      { partition: 1, key: 'k1', value: '{"input_text": "cut', headers, timestamp },
      { partition: 1, key: 'k2', value: JSON.stringify({ input_text: 'no reply' }) },
      { partition: 1, key: 'k3', value: null },
      { partition: 1, key: 'k4', value: Buffer.from([0, 0, 0, 0, 7, 1]) },
      { partition: 1, key: 'k5', value: JSON.stringify(event(5, { reflect: false, context: { a: 1 } })) },
      { partition: 1, key: 'k6', value: JSON.stringify(event(6, { occurred_at: null })), headers, timestamp },
    ]);
    site.run();
    await site.recorded();

    const letters = await site.read('dead-letters');
    expect(
      letters
        .map((letter) => [String(letter.key), headersOf(letter).reason, headersOf(letter).detail])
        .sort(),
    ).toEqual([
      ['k1', 'undecodable', expect.stringContaining('not valid JSON')],
      ['k2', 'invalid', expect.stringMatching(/^output_text: is required/)],
      ['k3', 'undecodable', 'the record has no value'],
      ['k4', 'undecodable', expect.stringContaining('SCHEMA_REGISTRY_URL')],
    ]);
    const first = letters.find((letter) => String(letter.key) === 'k1');
    expect({ ...first, value: String(first.value) }).toMatchObject({
      partition: 1,
      value: '{"input_text": "cut',
    });
    expect(headersOf(first)).toMatchObject({
      tenant: 'acme',
      'afterthought.origin.topic': site.topic('interactions'),
      'afterthought.origin.offset': '0',
      'afterthought.origin.timestamp': timestamp,
    });

    const [skipped, completed] = (await site.read('reflections')).sort((a, b) =>
      Buffer.compare(a.key, b.key),
    );
    expect(JSON.parse(skipped.value)).toMatchObject({
      type: 'reflection_skipped',
      reason: 'disabled',
      input_text: null,
      context: null,
      helpfulness: null,
      memory: null,
    });
    expect([completed.partition, String(completed.key)]).toEqual([1, 'k6']);
    expect(headersOf(completed)).toEqual({ type: 'reflection_completed', traceparent: '00-abc-def-01' });
    expect(JSON.parse(completed.value).occurred_at).toBe(new Date(Number(timestamp)).toISOString());
  });

  it('counts once a copy with no time of its own that arrives the next week, after a restart', async () => {
    const site = await deployment();
    const copyAt = (time) => ({
      key: 'e1',
      value: JSON.stringify(event(1, { occurred_at: null })),
      timestamp: String(time),
    });
    const week = 7 * 86_400_000;
    await site.admin((admin) =>
      admin.alterConfigs({
        resources: [
          {
            type: 2,
            name: site.topic('interactions'),
            configEntries: [{ name: 'retention.ms', value: '-1' }],
          },
        ],
      }),
    );
    await site.send([copyAt(Date.now() - week)]);
    const first = site.run();
    await site.recorded();
    expect((await first.stop()).code).toBe(0);

    await site.send([copyAt(Date.now())]);
    const second = site.run();
    await site.recorded();
    await second.stop();
    const results = await site.results();
    expect(results).toHaveLength(2);
    expect(await site.rowsOf(['weekly'])).toMatchObject(recount(results.slice(0, 1)));
  });

  it('lets running judge calls finish on SIGTERM and commits them, so that a restart repeats none', async () => {
    let answer;
    const answered = new Promise((resolve) => (answer = resolve));
    const judge = await serving(() => answered.then(() => completion()));
    const site = await deployment({ ...judgeSettings(judge), JUDGE_CONCURRENCY: '4' });
    const sent = events(30);
    await site.send(sent);
    const first = site.run({}, ['--roles', 'reflect']);
    await expect.poll(() => judge.inFlight).toBe(4);

    const stopped = first.stop();
    await first.logged('Draining');
    answer();
    expect((await stopped).code).toBe(0);
    expect([judge.calls.length, (await site.results()).length]).toEqual([4, 4]);
    const { state } = (await site.admin((admin) => admin.describeGroups([site.topic('reflect')]))).groups[0];
    expect(state).toBe('Empty');

    site.run({}, ['--roles', 'reflect']);
    await site.reflected();
    expect(idsOf(await site.results())).toEqual(idsOf(sent));
    expect(judge.calls).toHaveLength(sent.length);
  });

  it('leaves a week open while a group is behind, and corrects it after it has closed', async () => {
    const site = await deployment();
    await site.send([event(1)]);
    const reflector = site.run({}, ['--roles', 'reflect']);
    await site.reflected();
    await reflector.stop();
    await site.send([event(2)]);
    site.run({}, ['--roles', 'record,aggregate']);
    const published = async () =>
      (await site.readJson('weekly-metrics'))
        .filter((row) => row.scope === 'overall')
        .map((row) => [row.completed, row.closed]);
    await expect.poll(published).toEqual([[1, false]]);

    site.run({}, ['--roles', 'reflect']);
    await expect.poll(async () => (await published()).at(-1)).toEqual([2, true]);
    expect(await published()).not.toContainEqual([1, true]);
    await site.send([event(3)]);
    await expect.poll(async () => (await published()).at(-1)).toEqual([3, true]);
  });

  it.each([
    ['latest', ['e3']],
    [new Date(Date.now() - 1_800_000).toISOString(), ['e2', 'e3']],
  ])('starts a new group from START_FROM=%s', async (START_FROM, expected) => {
    const site = await deployment({ START_FROM }, { partitions: 1 });
    const minutesAgo = (n, minutes) => ({
      value: JSON.stringify(event(n)),
      timestamp: String(Date.now() - minutes * 60_000),
    });
    await site.send([minutesAgo(1, 60), minutesAgo(2, 5)]);
    await site.run({}, ['--roles', 'reflect']).logged('Joined the group');
    await site.send([event(3)]);
    await site.reflected();
    expect(idsOf(await site.results())).toEqual(expected);
  });

  it('refuses a second embedded store in the same recording group, and the first carries on', async () => {
    const site = await deployment({ KAFKA_SESSION_TIMEOUT_MS: '3000' });
    await site.run().logged(/\.record","partitions":\[0,1\]/);
    const second = await site.run({ DATA_DIR: scratchFolder() }, ['--roles', 'record']).exited;
    expect(second.code).toBe(1);
    expect(second.stderr).toContain('Replicas need one shared CLICKHOUSE_URL');
    await site.send(events(20));
    await site.recorded();
    expect(await site.sql('SELECT count() AS n FROM reflections')).toEqual([{ n: 20 }]);
  });

  it('answers every other command while it holds the embedded store, even under a long path', async () => {
    const site = await deployment({ DATA_DIR: `${scratchFolder()}/${'long-'.repeat(30)}` });
    await site.send([event(1, { task_id: 'task-1' })]);
    const service = site.run();
    await site.recorded();

    const file = scratchFile('more.jsonl', jsonLines([event(2, { task_id: 'task-1' })]));
    expect(await site.rowsOf(['reflect', file])).toMatchObject([{ event_id: 'e2' }]);
    expect(await site.rowsOf(['migrate'])).toMatchObject([{ applied: [] }]);
    expect(await site.rowsOf(['status', 'e1'])).toEqual([
      { ...(await site.results())[0], week_start: '2026-03-02' },
    ]);
    expect(idsOf(await site.rowsOf(['status', '--task', 'task-1']))).toEqual(['e1', 'e2']);
    expect(await site.rowsOf(['status'])).toMatchObject([
      { judges: [{ completed: 2 }], groups: [{ lag: 0 }, { lag: 0 }] },
    ]);
    expect(await site.cli(['sql', 'SELECT nonsense'])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('nonsense'),
    });
    expect((await site.cli(['sql', 'DROP TABLE reflection_rows'])).stderr).toContain('--write');
    expect(await site.rowsOf(['weekly'])).toMatchObject([{ completed: 2 }]);
    expect(service.code).toBeUndefined();
    await service.stop();
  });
});
