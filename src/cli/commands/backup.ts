import { existsSync, readdirSync, statSync } from 'node:fs';
import { join, resolve, sep } from 'node:path';
import { Command } from 'commander';
import { storeOf } from '../../app.js';
import { UsageError } from '../../platform/runtime/errors.js';
import type { Settings } from '../../platform/settings/settings.js';
import { backUp } from '../../platform/store/embedded/backup.js';
import { pendingMigrations } from '../../platform/store/migrations.js';
import { invocation, JSON_OPTION, stopSignal, type JsonOption } from '../invocation.js';
import { print, printable, printJson, withProgress } from '../terminal.js';

export const backupCommand = new Command('backup')
  .argument('<dir>', 'a folder that is new or empty')
  .option(...JSON_OPTION)
  .action(async (dir: string, { json }: JsonOption) => {
    const { settings, log } = invocation();
    const target = resolve(dir);
    checkFolders(settings, target);
    // The store is not migrated, so that a backup before an upgrade can be opened by the earlier release.
    const store = storeOf(settings, { serve: false, log });
    const signal = stopSignal();
    const bytes = await withProgress(
      () => 'Copying',
      async () => {
        if (!(await store.isInProcess()) && (await pendingMigrations(store)).length > 0)
          throw new Error(
            'An earlier Afterthought is using the store, and cannot pause for a backup. Stop it first.',
          );
        return backUp(store, settings.DATA_DIR, target, signal);
      },
    ).finally(() => store.close());
    await (json
      ? printJson([{ folder: target, bytes }])
      : print(
          printable(
            `Copied ${(bytes / 1e6).toFixed(1)} MB to ${target}. To restore, stop the service and use that folder as DATA_DIR.`,
          ),
        ));
  });

function checkFolders({ CLICKHOUSE_URL, CLICKHOUSE_DATABASE, DATA_DIR }: Settings, target: string): void {
  if (CLICKHOUSE_URL)
    throw new UsageError(
      `The store is on a ClickHouse server. Back it up there, with BACKUP DATABASE ${CLICKHOUSE_DATABASE} TO a disk or S3.`,
    );
  const source = join(DATA_DIR, 'clickhouse');
  if (!existsSync(source)) throw new UsageError(`There is no store in ${DATA_DIR}. Check DATA_DIR.`);
  if ((target + sep).startsWith(source + sep))
    throw new UsageError(`${target} is inside the store. Name another folder.`);
  if (existsSync(target) && (!statSync(target).isDirectory() || readdirSync(target).length > 0))
    throw new UsageError(`${target} is not an empty folder. A backup overwrites nothing, so name a new one.`);
}
