import { cpSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, inject } from 'vitest';

const folders = [];
afterAll(() => {
  for (const folder of folders) rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
});

export function scratchFolder() {
  folders.push(mkdtempSync(join(tmpdir(), 'afterthought-test-')));
  return folders.at(-1);
}

/** A DATA_DIR with an empty store. The opt-in tests have no template, because they may run an earlier release. */
export function migratedFolder() {
  const [template, folder] = [inject('storeTemplate'), scratchFolder()];
  if (template) cpSync(template, folder, { recursive: true, verbatimSymlinks: true });
  return folder;
}

export function scratchFile(name, content) {
  const path = join(scratchFolder(), name);
  writeFileSync(path, content);
  return path;
}

export function jsonLines(rows) {
  return rows.map((row) => `${typeof row === 'string' ? row : JSON.stringify(row)}\n`).join('');
}
