import type { Reading } from '../events/normalise.js';
import type { Cluster } from '../kafka/cluster.js';
import type { Log } from '../runtime/log.js';
import type { Meter } from '../runtime/meter.js';
import type { Runtime, Stoppable } from '../runtime/runtime.js';
import type { Settings } from '../settings/settings.js';
import { Store } from '../store/store.js';
import type { Judging } from './judging.js';
import type { Wire } from '../client/wire.js';

export interface RoleContext {
  settings: Settings;
  runtime: Runtime;
  cluster: Cluster;
  wire: Wire;
  meter: Meter;
  judging: Judging;
  /** Resolves once the store answers and is migrated. A role that never calls it never needs ClickHouse. */
  store: () => Promise<{ store: Store; storeId: string }>;
  /** Aborts when the service begins to stop. */
  signal: AbortSignal;
}

/** Resolves when the role is running, which may be after an outage. */
export type StartRole = (context: RoleContext) => Promise<Stoppable>;

export function readingOf(settings: Settings): Reading {
  return { defaultUserId: settings.DEFAULT_USER_ID, fieldMap: settings.FIELD_MAP };
}

export function storeOf(settings: Settings, options: { serve: boolean; log: Log }): Store {
  const { CLICKHOUSE_URL: url, DATA_DIR: dataDir, CLICKHOUSE_DATABASE: database } = settings;
  return new Store({ url, dataDir, database }, options);
}
