import type { StoredReflection } from '../../pipeline/record/look-ups.js';
import { describeReach } from '../../pipeline/record/losses.js';
import status from '../../queries/questions/status.js';
import { topicName } from '../../topology.js';
import { commandFor } from '../ask.js';
import { fixed, printable, table } from '../terminal.js';

export const statusCommand = commandFor(status, {
  arguments: ['event_id'],
  needsRows: true,
  table: ({ rows }, _, { settings }) =>
    rows
      .flatMap((row) => {
        if (!('judges' in row)) return describe(row);
        const { judges, groups, rebuild } = row;
        return [
          judges.length > 0
            ? table(['judge', 'completed', 'failed', 'skipped', 'last reflected'], judges.map(Object.values))
            : [],
          groups.length > 0
            ? table(['role', 'group', 'topic', 'lag (offsets)'], groups.map(Object.values))
            : [],
          rebuild ? describeReach(rebuild, topicName(settings, 'reflections')) : [],
        ].flat();
      })
      .join('\n\n'),
});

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
