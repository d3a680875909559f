import { afterAll, beforeAll, describe } from 'vitest';
import { startClickHouse } from '../support/clickhouse.js';
import { storeBehaviour } from './behaviour.js';

let server;
beforeAll(async () => {
  server = await startClickHouse();
});
afterAll(() => server.stop());

describe('the store over HTTP', () => storeBehaviour(() => server.url));
