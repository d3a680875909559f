import { setMaxListeners } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { InvalidArgumentError } from 'commander';
import { DateTime } from 'luxon';
import { judgingOf, storeOf, type Judging } from '../app.js';
import { parseFieldMap } from '../pipeline/ingest/field-map.js';
import { Health } from '../platform/runtime/health.js';
import { createLog, type Log } from '../platform/runtime/log.js';
import {
  parseSettings,
  readEnvironment,
  type Environment,
  type Settings,
} from '../platform/settings/settings.js';
import { repairDamage } from '../platform/store/damage.js';
import { requireCurrentSchema } from '../platform/store/migrations.js';
import type { Store } from '../platform/store/store.js';
import { say } from './terminal.js';

/** The settings and logger that every command needs. */
export interface Invocation {
  settings: Settings;
  log: Log;
}

export interface JsonOption {
  json?: boolean;
}

export const JSON_OPTION = ['--json', 'print JSON Lines'] as const;

export function invocation(environment: Environment = readEnvironment(), logLevel = 'warn'): Invocation {
  const settings = parseSettings(environment);
  // A mistake in the map stops the command now, and not at its first event.
  if (settings.FIELD_MAP) parseFieldMap(settings.FIELD_MAP);
  // The library that chooses a proxy reads the process's environment, and these may be in `.env`.
  for (const [name, value] of Object.entries(environment)) {
    if (value && /^no_proxy$/i.test(name)) process.env[name] = value;
    if (value && /^https_proxy$/i.test(name))
      process.env[name] = value.includes('://') ? value : `http://${value}`;
  }
  return { settings, log: createLog(settings.LOG_LEVEL ?? logLevel) };
}

/** With `serve`, other commands can use an embedded store while this one holds it. */
export async function withStore<T>(
  { settings, log }: Invocation,
  work: (store: Store) => Promise<T>,
  { serve = false } = {},
): Promise<T> {
  const store = storeOf(settings, { serve, log });
  try {
    await requireCurrentSchema(store);
    const damaged = (await store.isInProcess()) ? await repairDamage(store) : [];
    if (damaged.length > 0)
      say(
        `The store has damaged files in ${damaged.join(', ')}. \`afterthought health\` says what is missing.`,
      );
    return await work(store);
  } finally {
    await store.close();
  }
}

/** Like `withStore`, for a command that must not create a store. It gives undefined if there is none. */
export async function withExistingStore<T>(
  call: Invocation,
  work: (store: Store) => Promise<T>,
): Promise<T | undefined> {
  const { CLICKHOUSE_URL, DATA_DIR } = call.settings;
  return CLICKHOUSE_URL || existsSync(join(DATA_DIR, 'clickhouse')) ? withStore(call, work) : undefined;
}

export async function judgingForCommand(
  { settings, log }: Invocation,
  signal: AbortSignal,
): Promise<Judging> {
  setMaxListeners(0, signal);
  return judgingOf(settings, 'fail', { log, health: new Health(log), signal });
}

/** Aborts on the first signal. Later ones are ignored, because `npm start` delivers Ctrl-C twice. */
export function stopSignal(): AbortSignal {
  const controller = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, () => controller.abort());
  return controller.signal;
}

export function aborted(signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal.aborted) resolve();
    else signal.addEventListener('abort', () => resolve());
  });
}

export function positiveInteger(value: string): number {
  if (!/^[1-9]\d{0,8}$/.test(value)) throw new InvalidArgumentError('It must be a whole number above 0.');
  return Number(value);
}

export function date(value: string): string {
  if (!/^20\d\d-\d\d-\d\d$/.test(value) || !DateTime.fromISO(value).isValid)
    throw new InvalidArgumentError('It must be a date, such as 2026-03-02.');
  return value;
}
