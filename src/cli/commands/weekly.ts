import { Command, Option } from 'commander';
import { parseBreakdown } from '../../pipeline/figures/dimensions.js';
import { unsupported, type WeeklyQuery } from '../../pipeline/figures/weekly.js';
import { UsageError } from '../../platform/runtime/errors.js';
import { CSV_OPTION } from '../csv.js';
import { invocation, JSON_OPTION, positiveInteger, withStore, type JsonOption } from '../invocation.js';
import { printWeekly } from '../weekly-table.js';

export const weeklyCommand = new Command('weekly')
  .option('--by <dimension>', 'break each week down by app, model, user, version, criterion, tag or tag:NAME')
  .option('--app <app>', 'show only this app')
  .option('--judge <judge>', 'show only this judge')
  .option('--weeks <count>', 'show only this many of the latest weeks', positiveInteger)
  .option(...JSON_OPTION)
  .addOption(new Option(...CSV_OPTION).conflicts('json'))
  .action(async ({ by, ...options }: Omit<WeeklyQuery, 'by'> & JsonOption & { by?: string }) => {
    await withStore(invocation(), async (store) => {
      const breakdown = by === undefined ? {} : await parseBreakdown(store, by);
      if ('error' in breakdown) throw new UsageError(`--by: ${breakdown.error}`);
      const query = { ...options, ...breakdown };
      const refusal = unsupported(query);
      if (refusal) throw new UsageError(refusal);
      await printWeekly(store, query);
    });
  });
