import type { Cluster } from '../platform/kafka/driver/cluster.js';
import type { Metrics } from '../platform/runtime/metrics.js';
import type { Runtime } from '../platform/runtime/runtime.js';
import type { Settings } from '../platform/settings/settings.js';
import type { Store } from '../platform/store/store.js';
import type { Serializer } from './serializer.js';

/** What every stage is started with. app.ts builds it. */
export interface StageContext {
  settings: Settings;
  runtime: Runtime;
  cluster: Cluster;
  serializer: Serializer;
  metrics: Metrics;
  /** Resolves once the store answers and is migrated. A stage that never calls it runs without ClickHouse. */
  store: () => Promise<{ store: Store; storeId: string }>;
  /** Aborts when the service begins to stop. */
  signal: AbortSignal;
}
