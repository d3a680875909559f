import { Command, Option } from 'commander';
import { DIMENSIONS, type WeeklyQuery } from '../../figures/weekly.js';
import { CSV_OPTION } from '../csv.js';
import { invocation, JSON_OPTION, positiveInteger, withStore, type JsonOption } from '../invocation.js';
import { printWeekly } from '../weekly-table.js';

export const weeklyCommand = new Command('weekly')
  .description('print the weekly figures')
  .addOption(
    new Option('--by <dimension>', 'break each week down by this dimension').choices(Object.keys(DIMENSIONS)),
  )
  .option('--judge <judge>', 'show only this judge')
  .option('--weeks <count>', 'show only this many of the latest weeks', positiveInteger)
  .option(...JSON_OPTION)
  .addOption(new Option(...CSV_OPTION).conflicts('json'))
  .action(async (options: WeeklyQuery & JsonOption) => {
    await withStore(invocation(), (store) => printWeekly(store, options));
  });
