import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createLog } from '../../src/platform/runtime/log.js';
import { migrate } from '../../src/platform/store/migrations.js';
import { Store } from '../../src/platform/store/store.js';

/** Migrates one embedded store for the tests to copy, which spares each of them the migrations. */
export default async function setUp(project) {
  const dataDir = mkdtempSync(join(tmpdir(), 'afterthought-template-'));
  const store = new Store({ dataDir, database: 'afterthought' }, { serve: false, log: createLog('silent') });
  await migrate(store).finally(() => store.close());
  project.provide('storeTemplate', dataDir);
  return () => rmSync(dataDir, { recursive: true, force: true });
}
