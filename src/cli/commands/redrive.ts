import { Command, Option } from 'commander';
import { subscriptionOf } from '../../topology.js';
import { invocation, JSON_OPTION, type JsonOption } from '../invocation.js';
import { reflectToEnd, withReflecting } from '../reflect-to-end.js';
import { print, printJson, table } from '../terminal.js';

export const redriveCommand = new Command('redrive')
  .addOption(new Option('--dismiss', 'give up on the waiting dead letters, and judge none').conflicts('json'))
  .option(...JSON_OPTION)
  .action(async ({ json, dismiss }: JsonOption & { dismiss?: boolean }) => {
    const tally = await withReflecting(invocation(), async (reflecting) => {
      const { cluster, settings } = reflecting;
      const source = subscriptionOf(settings, 'redrive');
      if ((await cluster.partitionCount(source.topic)) === 0)
        throw new Error(`Topic ${source.topic} does not exist.`);
      if (dismiss) return cluster.skipToEnd(source.groupId, source.topic);
      // Records that fail again are appended to the same topic, so stop at its current end offsets.
      const ends = await cluster.offsetRanges(source.topic);
      return reflectToEnd(
        reflecting,
        { ...source, ends },
        ({ completed }, left) => `Completed ${completed}, with ${left} offsets to go`,
      );
    });
    if (!tally)
      return print(
        'The dead letters are dismissed. They stay on their topic until they expire, but no redrive will take them.',
      );
    await (json
      ? printJson([tally])
      : print(
          table(
            ['completed', 'failed again', 'skipped', 'still unreadable', 'copies', 'of forgotten users'],
            [Object.values(tally)],
          ),
        ));
    if (tally.failed > 0) process.exitCode = 1;
  });
