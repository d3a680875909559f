import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { scratchFolder } from '../support/scratch.js';

/** `version` is the format version of the release that wrote the file. */
export const fixturePath = (name, version = 1) => join(import.meta.dirname, `version-${version}`, name);

export function fixture(name, version = 1) {
  const bytes = readFileSync(fixturePath(name, version));
  return JSON.parse(name.endsWith('.gz') ? gunzipSync(bytes) : bytes);
}

export function saveFixture(name, value, version) {
  const json = `${JSON.stringify(value, null, 2)}\n`;
  writeFileSync(fixturePath(name, version), name.endsWith('.gz') ? gzipSync(json, { level: 9 }) : json);
}

export function requireRelease() {
  if (!process.env.AFTERTHOUGHT_MAIN)
    throw new Error("Set AFTERTHOUGHT_MAIN to the release's dist/cli/main.js.");
}

/** A new DATA_DIR that holds the store that the release wrote. */
export function releasedDataDir(version = 1) {
  const folder = scratchFolder();
  execFileSync('tar', ['xzf', fixturePath('store.tar.gz', version), '-C', folder]);
  return folder;
}
