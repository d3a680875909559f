import { Command } from 'commander';
import { storeOf } from '../../app.js';
import { migrate } from '../../store/migrations.js';
import { invocation, JSON_OPTION, type JsonOption } from '../invocation.js';
import { print, printJson } from '../terminal.js';

export const migrateCommand = new Command('migrate')
  .description("bring the store's schema up to date, as `run` does when it starts")
  .option(...JSON_OPTION)
  .action(async ({ json }: JsonOption) => {
    const { settings, log } = invocation();
    const store = storeOf(settings, { serve: false, log });
    const { version, applied } = await migrate(store).finally(() => store.close());
    if (json) return printJson([{ version, applied }]);
    await print(
      [...applied.map((name) => `Applied ${name}`), `The store is at schema version ${version}.`].join('\n'),
    );
  });
