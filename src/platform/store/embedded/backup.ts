// Copies an embedded store. ClickHouse never changes a part once it is written, and FREEZE makes hard links to a
// table's present parts in the folder `shadow`. So the store pauses only for that, and works on while we copy.
import { existsSync } from 'node:fs';
import { cp, mkdir, open, readdir, rename, rm } from 'node:fs/promises';
import { join, relative, sep } from 'node:path';
import { quoteName } from '../sql.js';
import type { Store } from '../store.js';
import { SNAPSHOT } from './engine.js';

/** Makes `target` a DATA_DIR that holds the store as it is now. It returns the number of bytes. */
export async function backUp(
  store: Store,
  dataDir: string,
  target: string,
  signal: AbortSignal,
): Promise<number> {
  const source = join(dataDir, 'clickhouse');
  const name = `${SNAPSHOT}${process.pid}`;
  const snapshot = join(source, 'shadow', name);
  // The copy gets its real name last, so that an unfinished one is never taken for a store.
  const partial = join(target, 'clickhouse.partial');
  const tables = await store.rows<{ database: string; table: string }>(
    "SELECT database, name AS table FROM system.tables WHERE engine LIKE '%MergeTree' AND database != 'system'",
  );
  const copy = (from: string, isWanted: (path: string) => boolean): Promise<void> =>
    cp(from, partial, {
      recursive: true,
      verbatimSymlinks: true,
      filter(path) {
        signal.throwIfAborted();
        return isWanted(relative(from, path));
      },
    });
  try {
    await store.runAlone(
      tables.map(
        ({ database, table }) =>
          `ALTER TABLE ${quoteName(database)}.${quoteName(table)} FREEZE WITH NAME '${name}'`,
      ),
    );
    await mkdir(partial, { recursive: true, mode: 0o700 });
    await copy(source, describesTables);
    if (existsSync(snapshot)) await copy(snapshot, () => true);
    const bytes = await writeToDisk(partial);
    await rename(partial, join(target, 'clickhouse'));
    await sync(target);
    return bytes;
  } finally {
    await Promise.all([snapshot, partial].map((folder) => rm(folder, { recursive: true, force: true })));
  }
}

/** Each database and table has a folder `store/<prefix>/<uuid>`. It holds definitions as .sql files, or else parts. */
function describesTables(path: string): boolean {
  const [top = '', , , entry] = path.split(sep);
  if (top !== 'store') return ['', 'metadata', 'data'].includes(top);
  return entry === undefined || entry.endsWith('.sql') || entry === 'format_version.txt';
}

async function writeToDisk(folder: string): Promise<number> {
  let bytes = 0;
  for (const entry of await readdir(folder, { withFileTypes: true })) {
    if (entry.isDirectory()) bytes += await writeToDisk(join(folder, entry.name));
    else if (entry.isFile()) bytes += await sync(join(folder, entry.name));
  }
  await sync(folder);
  return bytes;
}

/** Returns the file's size. */
async function sync(path: string): Promise<number> {
  const file = await open(path);
  try {
    await file.sync();
    return (await file.stat()).size;
  } finally {
    await file.close();
  }
}
