import { cpSync, readdirSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { events } from '../support/conversations.js';
import { deployment } from '../support/deployment.js';
import { jsonLines, scratchFile, scratchFolder } from '../support/scratch.js';

const ROLES = ['--roles', 'reflect,record,aggregate'];
const thumbs = (from, count) =>
  events(count, undefined, from).map(({ event_id }) => ({ event_id, helpfulness: 1 }));

/** An installation with one partition, whose service has stored 100 events and 5 thumbs. */
async function running() {
  const site = await deployment({ AGGREGATE_INTERVAL_MS: '200' }, { partitions: 1 });
  await site.createTopic('feedback', 1);
  const published = async () =>
    (await site.readJson('weekly-metrics')).flatMap(({ scope, completed }) =>
      scope === 'overall' ? completed : [],
    );
  async function add(from, count) {
    await site.send(events(count, undefined, from));
    await site.send(thumbs(from, 5), 'feedback');
    await site.recorded();
    await expect
      .poll(async () => [await site.lag('feedback', 'feedback'), (await published()).at(-1)])
      .toEqual([0, from + count]);
  }
  const service = site.run({}, ROLES);
  await add(0, 100);
  const counts = `SELECT (SELECT count() FROM reflections) AS results, (SELECT count() FROM feedback) AS thumbs,
    (SELECT sum(completed) FROM weekly_metrics) AS weekly`;
  /** Starts the service on this folder, and waits until its store has these counts. */
  async function startOn(DATA_DIR, expected) {
    const next = site.run({ DATA_DIR }, ROLES);
    const url = await next.url();
    await next.logged('.record"');
    await expect
      .poll(() => site.rowsOf(['sql', counts], { DATA_DIR }), { interval: 500 })
      .toEqual([expected]);
    const notices = async () =>
      (await (await fetch(`${url}/readyz`)).json()).checks.flatMap(({ name, detail }) =>
        /^(missed|damaged)/.test(name) ? detail : [],
      );
    return { ...next, notices };
  }
  return { ...site, service, add, published, startOn };
}

describe('a store that goes back in time', () => {
  it('gets back all that it lacks after a backup of the running service is restored, and publishes no lower count', async () => {
    const site = await running();
    const backup = join(scratchFolder(), 'monday');
    expect(await site.rowsOf(['backup', backup])).toEqual([{ folder: backup, bytes: expect.any(Number) }]);
    expect(await site.cli(['backup', backup])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('not an empty folder'),
    });
    expect(readdirSync(join(site.env.DATA_DIR, 'clickhouse/shadow'))).toEqual(['increment.txt']);
    await site.add(100, 200);
    await site.service.stop();
    expect(await site.rowsOf(['sql', 'SELECT count() AS n FROM reflections'], { DATA_DIR: backup })).toEqual([
      { n: 100 },
    ]);

    const restored = await site.startOn(backup, { results: 300, thumbs: 10, weekly: 300 });
    expect(await restored.notices()).toEqual([]);
    const counts = await site.published();
    expect(counts).toEqual(counts.toSorted((a, b) => a - b));
  });

  it('says which times are missing if the topic no longer reaches back to it, and leaves the published week alone', async () => {
    const site = await running();
    await site.service.stop();
    const copy = scratchFolder();
    cpSync(site.env.DATA_DIR, copy, { recursive: true, verbatimSymlinks: true });
    const later = site.run({}, ROLES);
    await site.add(100, 200);
    await later.stop();
    const records = await site.read('reflections');
    await site.expireRecords('reflections', records[250].offset);

    const restored = await site.startOn(copy, { results: 150, thumbs: 10, weekly: 150 });
    const [from, until] = [99, 250].map((n) => new Date(Number(records[n].timestamp)).toISOString());
    await expect.poll(restored.notices).toEqual([expect.stringContaining(`between ${from} and ${until}`)]);
    await restored.stop();
    expect((await site.published()).at(-1)).toBe(300);
  });
});

it('a damaged part is filled again from the topic, and health says what the topic did not have', async () => {
  const site = await running();
  await site.rowsOf(['reflect', scratchFile('imported.jsonl', jsonLines(events(7, undefined, 500)))]);
  await site.service.stop();
  const parts = await site.rowsOf([
    'sql',
    "SELECT path FROM system.parts WHERE table IN ('reflection_rows', 'feedback_rows')",
  ]);
  for (const { path } of parts)
    truncateSync(join(path, 'data.bin'), statSync(join(path, 'data.bin')).size >> 1);

  const repaired = await site.startOn(site.env.DATA_DIR, { results: 100, thumbs: 5, weekly: 107 });
  const notice =
    /damaged files in feedback_rows, reflection_rows.*still missing: 7, for events from 2026-03-04/;
  await expect.poll(repaired.notices).toEqual([expect.stringMatching(notice)]);
  await repaired.stop();
  expect((await site.cli(['health'])).stdout).toMatch(notice);

  await site.rowsOf(['forget', 'anyone']);
  expect(await site.rowsOf(['sql', 'SELECT name FROM system.detached_parts'])).toEqual([]);
});

it('status counts the results, ratings and rulings that a rebuild would lose', async () => {
  const site = await running();
  expect((await site.cli(['status'])).stdout).toContain('would get back every result, rating and ruling');

  const withoutBroker = { KAFKA_BROKERS: '' };
  await site.rowsOf(['reflect', scratchFile('imported.jsonl', jsonLines(events(7, undefined, 500)))]);
  await site.rowsOf(['feedback', scratchFile('thumbs.jsonl', jsonLines(thumbs(500, 3)))], withoutBroker);
  const [{ insight_id }] = await site.rowsOf(['lessons']);
  await site.rowsOf(['lessons', 'approve', insight_id]);
  expect((await site.cli(['status'])).stdout).toContain('would lose 7 results and 3 ratings');

  await site.expireRecords('feedback', -1);
  expect((await site.rowsOf(['status']))[0].rebuild.lost).toEqual({ results: 7, ratings: 8, rulings: 1 });
});
