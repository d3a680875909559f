import { Command } from 'commander';
import { topicSpec } from '../../roles/topics.js';
import { groupId, type Topics } from '../../settings/names.js';
import type { Settings } from '../../settings/settings.js';
import { invocation, JSON_OPTION, type JsonOption } from '../invocation.js';
import { print, printJson, table } from '../terminal.js';

/** DescribeConfigs is for a topic's size limit. Read and Write each imply Describe. */
const SIZED = ['Read', 'Write', 'DescribeConfigs'];
const OPERATIONS: Record<keyof Topics, string[]> = {
  interactions: ['Read'],
  reflections: SIZED,
  deadLetters: SIZED,
  weeklyMetrics: SIZED,
  metaReflections: ['Read', 'Write'],
  erasures: ['Read', 'Write'],
  alerts: ['Read', 'Write'],
};
const AS_WIDE_AS_THE_INPUT: (keyof Topics)[] = ['interactions', 'reflections', 'deadLetters'];

export const topicsCommand = new Command('topics')
  .description('print the topics, groups, transactional ids and ACLs that a locked-down cluster needs')
  .requiredOption('--plan', 'print them, and change nothing')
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
        `Groups: ${groups.join(', ')}\nTransactional ids start with: ${groupId(settings, '')}`,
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
  acls: { resource: string; name: string; pattern: string; operations: string[] }[];
}

function planOf(settings: Settings): Plan {
  const { TOPIC_OTLP: otlp, MEMORY_SERVICE_URL: memory } = settings;
  const operations = { ...OPERATIONS, ...(otlp && { interactions: SIZED }) };
  const specs = (Object.keys(operations) as (keyof Topics)[]).map((topic) => ({
    ...topicSpec(settings, topic, AS_WIDE_AS_THE_INPUT.includes(topic) ? settings.TOPIC_PARTITIONS : 1),
    operations: operations[topic],
  }));
  const roles = [
    otlp && 'split',
    'reflect',
    'record',
    'aggregate',
    'learn',
    memory && 'memory',
    'redrive',
    'erasures.<random>',
    'scan.<random>',
  ];
  const prefixed = { name: groupId(settings, ''), pattern: 'prefixed' };
  return {
    topics: specs.map(({ topic, partitions, config = {} }) => ({ name: topic, partitions, config })),
    groups: roles.flatMap((role) => (role ? groupId(settings, role) : [])),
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
