import { execFileSync } from 'node:child_process';
import { join } from 'node:path';

/** Puts the real embedding model into the cache, since the processes that tests start reach only the tests' own servers. */
export default function setUp() {
  execFileSync(process.execPath, [join(import.meta.dirname, '../../dist/platform/embedding/download.js')], {
    stdio: 'inherit',
  });
}
