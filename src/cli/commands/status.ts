import { Command } from 'commander';
import { clusterOf } from '../../app.js';
import { findReflections, totalsByJudge, type StoredReflection } from '../../pipeline/record/look-ups.js';
import {
  describeLosses,
  describeReach,
  rebuildReach,
  type RebuildReach,
} from '../../pipeline/record/losses.js';
import { lagOf, type GroupLag } from '../../pipeline/watermark.js';
import { messageOf } from '../../platform/runtime/errors.js';
import type { Store } from '../../platform/store/store.js';
import { groupsWithLag, topicName } from '../../topology.js';
import { invocation, JSON_OPTION, withStore, type Invocation, type JsonOption } from '../invocation.js';
import { fixed, print, printable, printJson, say, table } from '../terminal.js';

export const statusCommand = new Command('status')
  .argument('[event_id]')
  .option('--task <id>', 'show the reflections of this task')
  .option(...JSON_OPTION)
  .action(async (eventId: string | undefined, { task, json }: JsonOption & { task?: string }) => {
    const call = invocation();
    if (eventId === undefined && task === undefined) return printOverview(call, json);
    const found = await withStore(call, (store) => findReflections(store, { eventId, taskId: task }));
    if (found.length === 0) {
      const subject = eventId === undefined ? `task ${String(task)}` : `event ${eventId}`;
      throw new Error(
        `No reflection is stored for ${subject}. It may still be on its way, or be a dead letter.`,
      );
    }
    await (json ? printJson(found) : print(found.map(describe).join('\n\n')));
  });

async function printOverview(call: Invocation, json: boolean | undefined): Promise<void> {
  const [judges, { groups = [], rebuild }] = await withStore(call, async (store) => {
    for (const notice of (await describeLosses(store)).values()) say(notice);
    return [
      await totalsByJudge(store),
      call.settings.KAFKA_BROKERS ? await askKafka(call, store) : {},
    ] as const;
  });
  if (json) return printJson([{ judges, groups, rebuild }]);
  if (judges.length === 0) say('No reflection is stored yet.');
  else
    await print(
      table(['judge', 'completed', 'failed', 'skipped', 'last reflected'], judges.map(Object.values)),
    );
  if (groups.length > 0)
    await print(`\n${table(['role', 'group', 'topic', 'lag (offsets)'], groups.map(Object.values))}`);
  if (rebuild) await print(`\n${describeReach(rebuild, topicName(call.settings, 'reflections'))}`);
}

async function askKafka(
  { settings, log }: Invocation,
  store: Store,
): Promise<{ groups?: GroupLag[]; rebuild?: RebuildReach }> {
  const cluster = await clusterOf(settings, log);
  try {
    return {
      groups: await Promise.all(groupsWithLag(settings).map((role) => lagOf(cluster, settings, role))),
      // A user who may see lag need not be allowed to read the topic's configuration.
      rebuild: await rebuildReach(cluster, settings, store).catch((error: unknown) => {
        say(`Cannot tell how far back a rebuild would reach. ${messageOf(error)}`);
        return undefined;
      }),
    };
  } finally {
    await cluster.close();
  }
}

function describe(row: StoredReflection): string {
  const facts = {
    event: row.event_id,
    outcome: [row.type, row.reason, row.detail].filter(Boolean).join(': '),
    app: row.app,
    model: row.model,
    version: row.version,
    tags: Object.entries(row.tags)
      .map(([name, value]) => `${name}=${value}`)
      .join(', '),
    task: row.task_id,
    occurred: row.occurred_at,
    judge: row.judge,
    cost: row.cost_usd === null ? null : `$${row.cost_usd.toFixed(6)}`,
    helpfulness: fixed(row.helpfulness),
    clarity: fixed(row.clarity),
    alignment: fixed(row.alignment_score),
    confidence: fixed(row.confidence),
    groundedness: fixed(row.groundedness),
    concerns: row.concerns.join(', '),
    reasoning: row.reasoning,
    'What did I attempt?': row.self_assessment?.attempted,
    'Was I aligned?': row.self_assessment?.alignment,
    'How could I improve?': row.self_assessment?.improvement,
    lesson: row.reusable_lesson,
  };
  return Object.entries(facts)
    .flatMap(([name, value]) => (value ? `${name.padEnd(22)}${printable(value)}` : []))
    .join('\n');
}
