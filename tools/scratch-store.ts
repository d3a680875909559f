import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createLog } from '../src/platform/runtime/log.js';
import { migrate } from '../src/platform/store/migrations.js';
import { Store } from '../src/platform/store/store.js';

export async function withScratchStore(work) {
  const dataDir = mkdtempSync(join(tmpdir(), 'afterthought-bench-'));
  const store = new Store({ dataDir, database: 'bench' }, { serve: false, log: createLog('silent') });
  await migrate(store);
  try {
    return await work(store);
  } finally {
    await store.close();
    rmSync(dataDir, { recursive: true, force: true });
  }
}
