import { Command } from 'commander';
import { topicSpec } from '../../pipeline/topics.js';
import type { Settings } from '../../platform/settings/settings.js';
import { groupIds, groupPrefix, TOPIC_KEYS, topicDefinition } from '../../topology.js';
import { invocation, JSON_OPTION, type JsonOption } from '../invocation.js';
import { print, printJson, table } from '../terminal.js';

export const topicsCommand = new Command('topics')
  .requiredOption('--plan', 'only print the plan; nothing is created')
  .option(...JSON_OPTION)
  .action(async ({ json }: JsonOption) => {
    const { settings } = invocation();
    const { topics, groups, acls } = planOf(settings);
    if (json)
      return printJson([
        ...topics.map(labelled('topic')),
        ...groups.map((name) => ({ kind: 'group', name })),
        ...acls.map(labelled('acl')),
      ]);
    const configOf = (config: object): string =>
      Object.entries(config)
        .map((entry) => entry.join('='))
        .join(' ');
    await print(
      [
        table(
          ['topic', 'partitions', 'config'],
          topics.map(({ name, partitions, config }) => [name, partitions, configOf(config)]),
        ),
        'If the input exists, give the next two topics at least as many partitions as it has.',
        `Groups: ${groups.join(', ')}\nTransactional ids start with: ${groupPrefix(settings)}`,
        table(
          ['ACL on', 'name', 'pattern', 'operations'],
          acls.map(({ resource, name, pattern, operations }) => [
            resource,
            name,
            pattern,
            operations.join(', '),
          ]),
        ),
      ].join('\n\n'),
    );
  });

interface Plan {
  topics: { name: string; partitions: number; config: object }[];
  groups: string[];
  acls: { resource: string; name: string; pattern: string; operations: readonly string[] }[];
}

function planOf(settings: Settings): Plan {
  const { TOPIC_OTLP: otlp } = settings;
  const specs = TOPIC_KEYS.map((topic) => {
    const { matchesInput, acls } = topicDefinition(topic);
    return {
      ...topicSpec(settings, topic, matchesInput ? settings.TOPIC_PARTITIONS : 1),
      operations: acls,
    };
  });
  const prefixed = { name: groupPrefix(settings), pattern: 'prefixed' };
  return {
    topics: specs.map(({ topic, partitions, config = {} }) => ({ name: topic, partitions, config })),
    groups: groupIds(settings),
    acls: [
      ...(otlp ? [{ resource: 'topic', name: otlp, pattern: 'literal', operations: ['Read'] }] : []),
      ...specs.map(({ topic, operations }) => ({
        resource: 'topic',
        name: topic,
        pattern: 'literal',
        operations,
      })),
      { resource: 'group', ...prefixed, operations: ['Read'] },
      { resource: 'transactional-id', ...prefixed, operations: ['Write'] },
    ],
  };
}

function labelled(kind: string): (row: object) => object {
  return (row) => ({ kind, ...row });
}
