import { readFileSync } from 'node:fs';

export const PACKAGE = JSON.parse(
  readFileSync(new URL('../../../package.json', import.meta.url), 'utf8'),
) as Record<'version' | 'description', string>;
