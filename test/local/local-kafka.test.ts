import { chmodSync } from 'node:fs';
import { dirname } from 'node:path';
import { expect, onTestFinished, vi } from 'vitest';
import { findKafkaRunner } from '../../src/platform/local/local-kafka.js';
import { itWith } from '../support/programs.js';
import { scratchFile } from '../support/scratch.js';

itWith('java')('Kafka runs on Java when Docker is running but cannot pull the image', async () => {
  const docker = scratchFile(
    'docker',
    '#!/bin/sh\n[ "$1" = info ] && exit 0\necho "pull access denied" >&2\nexit 1\n',
  );
  chmodSync(docker, 0o755);
  vi.stubEnv('PATH', `${dirname(docker)}:${process.env.PATH}`);
  onTestFinished(() => vi.unstubAllEnvs());
  const said = [];
  expect(await findKafkaRunner((line) => said.push(line))).toBe('java');
  expect(said.at(-1)).toContain('pull access denied');
});
