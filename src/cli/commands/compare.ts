import { Command } from 'commander';
import { BadComparison, sidesFor, type CompareRequest } from '../../pipeline/alerts/compare-request.js';
import { compare } from '../../pipeline/figures/compare.js';
import { UsageError } from '../../platform/runtime/errors.js';
import { describeComparison } from '../compare-table.js';
import { invocation, JSON_OPTION, withStore, type JsonOption } from '../invocation.js';
import { print, printJson, say } from '../terminal.js';

const repeated = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export const compareCommand = new Command('compare')
  .usage('--by DIMENSION A B | --weeks WEEK1 WEEK2 | --alert ID [options]')
  .argument('[values...]', 'the two values or weeks, the earlier one first')
  .option('--by <dimension>', 'compare two values of version, model, app or a tag')
  .option('--weeks', 'compare two weeks, each named by any of its dates')
  .option('--alert <id>', "compare an alert's sessions with its baseline")
  .option('--app <app>', 'count only this app')
  .option('--where <name=value>', 'count only this value of a dimension. It can be repeated', repeated)
  .option('--from <time>', 'count only sessions that began from this date or time')
  .option('--to <time>', 'count only sessions that began up to this date or time')
  .option('--without <tag>', 'do not match sessions by this tag. It can be repeated', repeated)
  .option('--judge <judge>', 'use this judge, and not the latest one that both sides have')
  .option(...JSON_OPTION)
  .action(async (values: string[], { json, ...options }: Partial<CompareRequest> & JsonOption) => {
    await withStore(invocation(), async (store) => {
      const request = { where: [], without: [], ...options, values };
      const sides = await sidesFor(store, request).catch((error: unknown) => {
        throw error instanceof BadComparison ? new UsageError(error.message) : error;
      });
      const { judge, rows, notes } = await compare(store, sides);
      if (judge === null) process.exitCode = 1;
      else if (json) await printJson(rows.map((row) => ({ judge, ...row })));
      else return print(describeComparison({ judge, rows, notes }, values));
      for (const note of notes) say(note);
    });
  });
