import { Command } from 'commander';
import { subscriptionOf } from '../../topology.js';
import { invocation, JSON_OPTION, type JsonOption } from '../invocation.js';
import { reflectToEnd, withReflecting } from '../reflect-to-end.js';
import { print, printJson, table } from '../terminal.js';

export const redriveCommand = new Command('redrive')
  .option(...JSON_OPTION)
  .action(async ({ json }: JsonOption) => {
    const tally = await withReflecting(invocation(), async (reflecting) => {
      const { cluster, settings } = reflecting;
      const source = subscriptionOf(settings, 'redrive');
      if ((await cluster.partitionCount(source.topic)) === 0)
        throw new Error(`Topic ${source.topic} does not exist.`);
      // Records that fail again are appended to the same topic, so stop at its current end offsets.
      const ends = await cluster.offsetRanges(source.topic);
      return reflectToEnd(
        reflecting,
        { ...source, ends },
        ({ completed }, left) => `Completed ${completed}, with ${left} offsets to go`,
      );
    });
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
