import { randomUUID } from 'node:crypto';
import kafkajs from 'kafkajs';
import { expect, inject, onTestFinished, vi } from 'vitest';
import { createLog } from '../../src/platform/runtime/log.js';
import { Store } from '../../src/platform/store/store.js';
import { cli, rowsOf, start } from './cli.js';
import { migratedFolder } from './scratch.js';

const POLLING = { timeout: 60_000, interval: 100 };

/** One installation on the real broker, with topics, groups and a store of its own. It ends with the test. */
export async function deployment(
  settings = {},
  { broker = inject('broker'), partitions = 2, inputConfig = {} } = {},
) {
  const prefix = settings.TOPIC_PREFIX ?? `t${randomUUID().slice(0, 8)}`;
  const env = {
    KAFKA_BROKERS: broker,
    TOPIC_PREFIX: prefix,
    DATA_DIR: migratedFolder(),
    KAFKA_SESSION_TIMEOUT_MS: '6000',
    AGGREGATE_INTERVAL_MS: '700',
    PORT: '0',
    ...settings,
  };
  const topic = (name) => `${prefix}.${name}`;
  const newKafka = () =>
    new kafkajs.Kafka({
      brokers: [broker],
      logLevel: kafkajs.logLevel.NOTHING,
      retry: { initialRetryTime: 100, maxRetryTime: 1000, retries: 30 },
    });
  const cleanUps = [];
  onTestFinished(() => Promise.all(cleanUps.map((cleanUp) => cleanUp())));

  async function connected(client) {
    cleanUps.push(() => client.disconnect());
    await client.connect();
    return client;
  }
  const newProducer = (config = {}) =>
    connected(
      newKafka().producer({
        allowAutoTopicCreation: false,
        createPartitioner: kafkajs.Partitioners.DefaultPartitioner,
        ...config,
      }),
    );

  /** A new admin client for each question, since kafkajs caches what it has seen of a topic. */
  async function admin(question) {
    const client = newKafka().admin();
    await client.connect();
    return question(client).finally(() => client.disconnect());
  }

  async function createTopic(name, numPartitions, config = {}) {
    const configEntries = Object.entries(config).map(([name, value]) => ({ name, value: String(value) }));
    await admin((client) =>
      client.createTopics({
        topics: [{ topic: topic(name), numPartitions, configEntries }],
        waitForLeaders: false,
      }),
    );
    await ends(name);
  }

  const ends = (name) => vi.waitFor(() => admin((client) => client.fetchTopicOffsets(topic(name))), POLLING);

  /** Deletes each partition's records below `offset`, as retention does. -1 deletes them all. */
  const expireRecords = (name, offset) =>
    admin(async (client) => {
      // kafkajs deletes only from a topic whose metadata it has loaded.
      const partitions = (await client.fetchTopicOffsets(topic(name))).map(({ partition }) => ({
        partition,
        offset: String(offset),
      }));
      await client.deleteTopicRecords({ topic: topic(name), partitions });
    });

  /** An event, or a message of kafkajs's if it has a `value`. */
  const asMessage = (item) => ('value' in item ? item : { key: item.event_id, value: JSON.stringify(item) });
  let producer;
  async function send(items, name = 'interactions', { afresh = false } = {}) {
    if (!producer || afresh) producer = await newProducer({ idempotent: true });
    for (let at = 0; at < items.length; at += 200) {
      await producer.send({ topic: topic(name), messages: items.slice(at, at + 200).map(asMessage) });
    }
  }

  /** All that a `read_committed` subscriber gets from a topic, up to its present end. */
  async function read(name) {
    const remaining = new Map(
      (await ends(name))
        .filter(({ low, high }) => low !== high)
        .map(({ partition, high }) => [partition, Number(high)]),
    );
    const messages = [];
    if (remaining.size === 0) return messages;
    const consumer = newKafka().consumer({ groupId: `subscriber-${randomUUID()}`, maxWaitTimeInMs: 50 });
    consumer.on(consumer.events.END_BATCH_PROCESS, ({ payload }) => {
      if (Number(payload.lastOffset) + 1 >= remaining.get(payload.partition))
        remaining.delete(payload.partition);
    });
    await consumer.connect();
    try {
      await consumer.subscribe({ topic: topic(name), fromBeginning: true });
      await consumer.run({
        autoCommit: false,
        eachMessage: async ({ partition, message }) => void messages.push({ partition, ...message }),
      });
      await vi.waitUntil(() => remaining.size === 0, { ...POLLING, interval: 20 });
    } finally {
      await consumer.disconnect();
    }
    return messages;
  }
  const readJson = async (name) => (await read(name)).map(({ value }) => JSON.parse(value));

  const committed = async (role, name) =>
    (await admin((client) => client.fetchOffsets({ groupId: topic(role) }))).find(
      (entry) => entry.topic === topic(name),
    )?.partitions ?? [];

  async function lag(role, name) {
    const ranges = await ends(name);
    const offsets = await committed(role, name);
    const reached = ({ partition, low }) =>
      Math.max(low, offsets.find((entry) => entry.partition === partition)?.offset ?? 0);
    return ranges.reduce((sum, range) => sum + Math.max(0, range.high - reached(range)), 0);
  }
  const caughtUp = (role, name) => expect.poll(() => lag(role, name), { interval: 200 }).toBe(0);

  /** Through the running service, or the server. It spares each query the start of a command. */
  let store;
  function openStore() {
    if (!store) {
      const location = {
        url: env.CLICKHOUSE_URL,
        dataDir: env.DATA_DIR,
        database: env.CLICKHOUSE_DATABASE ?? 'afterthought',
      };
      store = new Store(location, { serve: false, log: createLog('silent') });
      cleanUps.push(() => store.close());
    }
    return store;
  }

  function run(overrides = {}, args = []) {
    const service = start(['run', ...args], { ...env, ...overrides });
    cleanUps.push(() => service.stop('SIGKILL'));
    return service;
  }

  if (partitions) await createTopic('interactions', partitions, inputConfig);
  return {
    env,
    broker,
    topic,
    admin,
    newProducer,
    createTopic,
    expireRecords,
    send,
    read,
    results: () => readJson('reflections'),
    readJson,
    committed,
    lag,
    store: openStore,
    sql: (query) => openStore().rows(query),
    run,
    /** Gives the service's address once it holds the store, which `sql` could otherwise take first. */
    async serving(overrides = {}) {
      const url = await run(overrides).url();
      await expect.poll(async () => (await fetch(`${url}/api/weekly`)).status).toBe(200);
      return url;
    },
    start: (args, overrides = {}) => start(args, { ...env, ...overrides }),
    cli: (args, overrides = {}, options = undefined) => cli(args, { ...env, ...overrides }, options),
    rowsOf: (args, overrides = {}) => rowsOf(args, { ...env, ...overrides }),
    reflected: () => caughtUp('reflect', 'interactions'),
    async recorded() {
      await caughtUp('reflect', 'interactions');
      await caughtUp('record', 'reflections');
    },
  };
}

export const byId = (rows) => rows.toSorted((a, b) => a.event_id.localeCompare(b.event_id));
export const idsOf = (rows) => rows.map((row) => row.event_id).sort();
export const headersOf = ({ headers }) =>
  Object.fromEntries(Object.entries(headers).map(([name, value]) => [name, String(value)]));
