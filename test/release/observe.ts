// Observations of the built command from outside, so that the same code can watch a release and the present code.
import { expect } from 'vitest';
import { cli, rowsOf } from '../support/cli.js';
import { deployment } from '../support/deployment.js';
import { completion, judgeSettings, verdict } from '../support/judge-answers.js';
import { serving } from '../support/llm-judge.js';
import { kcat } from '../support/programs.js';
import { jsonLines, migratedFolder, scratchFile } from '../support/scratch.js';
import { chatSpan, otlpBatch } from '../support/spans.js';
import { CUSTOM_RUBRIC, PUBLIC_VIEWS, SHAPES, STORE_SETTINGS, WEEKS } from './inputs.js';

/** The ids that each kind of judge gives to each shape of event, and the prompts that it is sent. */
export async function observeIds() {
  const principles = { ...verdict().principles, safety: 5 };
  const ruling = {
    aligned: true,
    alignment_score: 1,
    principle_scores: {},
    recommendations: [],
    concerns: [],
  };
  const server = await serving(({ path }) =>
    path.startsWith('/policy')
      ? { body: ruling }
      : completion(verdict({ principles, criteria: { sizing: 3 } })),
  );
  const file = scratchFile('shapes.jsonl', jsonLines(SHAPES));
  async function under(settings) {
    server.calls.length = 0;
    const results = await rowsOf(['reflect', file], {
      ...judgeSettings(server),
      JUDGE_CONCURRENCY: '1',
      SESSION_IDLE_MINUTES: 'off',
      ...settings,
    });
    return {
      ids: results.map(({ judge, event_id, reflection_id }) => ({ judge, event_id, reflection_id })),
      firstPrompt: server.calls.find(({ path }) => path.startsWith('/v1')).body.messages,
    };
  }
  return {
    defaultRubric: await under({}),
    customRubric: await under({ JUDGE_RUBRIC: scratchFile('rubric.yaml', CUSTOM_RUBRIC) }),
    policyService: await under({ POLICY_SERVICE_URL: server.url, SERVICE_JWT_SECRET: 'secret' }),
  };
}

/** The alerts that a new store raises for the release's traffic. */
export async function observeAlertIds() {
  const env = { ...STORE_SETTINGS, DATA_DIR: migratedFolder() };
  const judge = await serving(({ raw }) =>
    completion(verdict({ helpfulness: /<reply-\w+>\\n\\n</.test(raw) ? 1 : 4 })),
  );
  await cli(['reflect', scratchFile('weeks.jsonl', jsonLines(WEEKS))], { ...env, ...judgeSettings(judge) });
  return rowsOf(['sql', 'SELECT alert_id, scope, key FROM alerts ORDER BY scope, key'], env);
}

/** The rows of each public view, in a fixed order. `columnsOf` gives the columns to read. */
export async function observeViews(query, columnsOf = () => ['*'], names = PUBLIC_VIEWS) {
  const views = {};
  for (const view of names) {
    const rows = await query(`SELECT ${columnsOf(view)} FROM ${view}`);
    views[view] = rows
      .map((row) => JSON.stringify(row))
      .sort()
      .map((row) => JSON.parse(row));
  }
  return views;
}

/** The topics, groups and transactional ids that a service with every role leaves on the broker. */
export async function observeKafkaNames() {
  const memory = await serving(() => ({ body: { memories: [] } }));
  const site = await deployment(
    { MEMORY_SERVICE_URL: memory.url, SERVICE_JWT_SECRET: 'secret', START_FROM: '2026-01-01T00:00:00Z' },
    { partitions: 1 },
  );
  const prefix = site.env.TOPIC_PREFIX;
  Object.assign(site.env, { TOPIC_OTLP: site.topic('otlp'), KAFKA_GROUP_PREFIX: site.topic('groups') });
  await site.createTopic('otlp', 1);
  await site.send([{ value: JSON.stringify(otlpBatch(chatSpan('s1', 'Q', 'A'))) }], 'otlp');
  await site.send([{ value: 'not JSON' }]);
  const service = site.run();
  for (const role of ['split', 'reflect', 'record', 'aggregate', 'learn', 'memory'])
    await service.logged(`.groups.${role}","partitions":[0]`);
  await expect.poll(async () => (await site.results()).length).toBe(1);
  await site.rowsOf(['redrive']);

  const ours = (names) =>
    [
      ...new Set(
        names
          .filter((name) => name.startsWith(prefix))
          .map((name) => name.replaceAll(prefix, 'ai').replace(/[\da-f-]{36}$/, '<random>')),
      ),
    ].sort();
  const transactions = await kcat([
    '-C',
    '-b',
    site.broker,
    '-t',
    '__transaction_state',
    '-eq',
    '-f',
    '%k\n',
  ]);
  return {
    topics: ours(await site.admin((admin) => admin.listTopics())),
    groups: ours((await site.admin((admin) => admin.listGroups())).groups.map(({ groupId }) => groupId)),
    transactionalIds: ours(transactions.match(new RegExp(`${prefix}[\\w.-]+`, 'g'))),
    plan: await rowsOf(['topics', '--plan'], {
      TOPIC_OTLP: 'otlp',
      MEMORY_SERVICE_URL: memory.url,
      SERVICE_JWT_SECRET: 's',
    }),
  };
}
