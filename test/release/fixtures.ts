import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { scratchFolder } from '../support/scratch.js';

export const fixturePath = (name) => join(import.meta.dirname, 'version-1', name);

export function fixture(name) {
  const bytes = readFileSync(fixturePath(name));
  return JSON.parse(name.endsWith('.gz') ? gunzipSync(bytes) : bytes);
}

/** A new DATA_DIR that holds the store that the release wrote. */
export function releasedDataDir() {
  const folder = scratchFolder();
  execFileSync('tar', ['xzf', fixturePath('store.tar.gz'), '-C', folder]);
  return folder;
}
