import { Command } from 'commander';
import { storeOf } from '../../app.js';
import { refreshWeeks, weekStates } from '../../pipeline/figures/refresh.js';
import { migrate, type Migrated } from '../../platform/store/migrations.js';
import type { Store } from '../../platform/store/store.js';
import { invocation, JSON_OPTION, type JsonOption } from '../invocation.js';
import { print, printJson, SHOWING_PROGRESS } from '../terminal.js';

export const migrateCommand = new Command('migrate')
  .option(...JSON_OPTION)
  .action(async ({ json }: JsonOption) => {
    const { settings, log } = invocation();
    const store = storeOf(settings, { serve: false, log });
    const { version, applied } = await upgrade(store).finally(() => store.close());
    if (json) return printJson([{ version, applied }]);
    await print(
      [...applied.map((name) => `Applied ${name}`), `The store is at schema version ${version}.`].join('\n'),
    );
  });

/** The service would compute the missing panes too, but slowly, so as to leave room for its other work. */
async function upgrade(store: Store): Promise<Migrated> {
  const migrated = await migrate(store);
  const outdated = (await weekStates(store)).filter(({ needs_rebuild }) => needs_rebuild);
  await refreshWeeks(store, outdated, [], SHOWING_PROGRESS);
  return migrated;
}
