import { connect } from 'node:net';
import kafkajs from 'kafkajs';

/** Large enough to fetch a whole partition at once. A fetch that ends inside a batch would count that part twice. */
const FETCH_BYTES = 64 * 1024 * 1024;

/** Reads `count` records with stock kafkajs. Returns the bytes that the broker sent, and those in the records. */
export async function topicBytes(broker, topic, count) {
  const sockets = [];
  const consumer = new kafkajs.Kafka({
    brokers: [broker],
    logLevel: kafkajs.logLevel.NOTHING,
    socketFactory: ({ host, port, onConnect }) => sockets[sockets.push(connect(port, host, onConnect)) - 1],
  }).consumer({
    groupId: `${topic}-bytes`,
    maxBytes: FETCH_BYTES,
    maxBytesPerPartition: FETCH_BYTES,
    maxWaitTimeInMs: 100,
  });
  await consumer.subscribe({ topic, fromBeginning: true });
  let [read, uncompressed] = [0, 0];
  await new Promise((resolve, reject) => {
    async function eachMessage({ message: { key, value, headers } }) {
      for (const bytes of [key, value, ...Object.entries(headers).flat()])
        uncompressed += Buffer.byteLength(bytes);
      if (++read === count) resolve();
    }
    consumer.run({ autoCommit: false, eachMessage }).catch(reject);
  });
  const sent = sockets.reduce((sum, { bytesRead }) => sum + bytesRead, 0);
  await consumer.disconnect();
  return { sent, uncompressed };
}
