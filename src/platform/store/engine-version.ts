import { FatalError } from '../runtime/errors.js';
import type { Store } from './store.js';

/** A long-term support release. docker-compose.yml and the tests use it. */
export const OLDEST_CLICKHOUSE = '25.8';

export async function requireSupportedEngine(store: Store): Promise<void> {
  const version = await store.engineVersion();
  if (version.localeCompare(OLDEST_CLICKHOUSE, 'en', { numeric: true }) >= 0) return;
  throw new FatalError(
    `CLICKHOUSE_URL leads to ClickHouse ${version}, and Afterthought needs ${OLDEST_CLICKHOUSE} or later.`,
  );
}
