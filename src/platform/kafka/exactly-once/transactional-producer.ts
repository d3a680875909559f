import { ExponentialBackoff, handleWhen, retry } from 'cockatiel';
import type { Offsets, Producer, RecordMetadata } from 'kafkajs';
import { errorType, kafkaFailure, newProducer, type KafkaConnection } from '../driver/connection.js';
import { splitBySize, toKafka, type OutputRecord } from '../driver/records.js';
import { GZIP_IF_SMALLER } from '../driver/repairs/produce.js';
import type { CommittedOffset } from '../driver/requests.js';

const TRANSACTION_TIMEOUT_MS = 30_000;

/** Retries while the previous transaction's markers are being written. kafkajs only does that for `send`. */
const retryConcurrentTransactions = retry(
  handleWhen((error) => errorType(error) === 'CONCURRENT_TRANSACTIONS'),
  { maxAttempts: 12, backoff: new ExponentialBackoff({ initialDelay: 5, maxDelay: 250 }) },
);

interface Transaction {
  records: readonly OutputRecord[];
  /** The partition of each topic that the records go to. */
  partition: number;
  /** The size limit of each topic that the transaction may write to. */
  maxRecordBytes: ReadonlyMap<string, number>;
  groupId: string;
  topic: string;
  offsets: ReadonlyMap<number, CommittedOffset>;
}

/** After any error, the outcome of the last transaction is unknown and this producer must be replaced. */
export class TransactionalProducer {
  private constructor(
    private readonly connection: KafkaConnection,
    private readonly producer: Producer,
  ) {}

  /** Once this resolves, earlier writers with this id can commit nothing, and their last transaction has ended. */
  static async fence(connection: KafkaConnection, transactionalId: string): Promise<TransactionalProducer> {
    const producer = newProducer(connection, { transactionalId, transactionTimeout: TRANSACTION_TIMEOUT_MS });
    const fenced = new TransactionalProducer(connection, producer);
    try {
      await producer.connect();
      // kafkajs fences at the first transaction, not on connecting.
      await (await producer.transaction()).abort();
      return fenced;
    } catch (error) {
      await fenced.close();
      throw kafkaFailure(connection, error);
    }
  }

  async commit({ records, partition, maxRecordBytes, groupId, topic, offsets }: Transaction): Promise<void> {
    const partitions = [...offsets].map(([number, { offset, metadata }]) => ({
      partition: number,
      offset: String(offset),
      metadata,
    }));
    const topics: Offsets['topics'] = [{ topic, partitions }];
    try {
      const transaction = await this.producer.transaction();
      for (const [output, limit] of maxRecordBytes) {
        const forTopic = records.filter((record) => record.topic === output);
        // Send one batch at a time: after a lost acknowledgement, kafkajs can drop one of two concurrent
        // sends.
        for (const batch of splitBySize(forTopic, limit)) {
          const messages = batch.map((record) => toKafka(record, partition));
          const send = { topic: output, messages, acks: -1, compression: GZIP_IF_SMALLER };
          checkAcknowledged(output, partition, await transaction.send(send));
        }
      }
      await retryConcurrentTransactions.execute(() =>
        transaction.sendOffsets({ consumerGroupId: groupId, topics }),
      );
      await transaction.commit();
    } catch (error) {
      throw kafkaFailure(this.connection, error);
    }
  }

  async close(): Promise<void> {
    await this.producer.disconnect().catch(() => undefined);
  }
}

/** kafkajs resolves a send to a partition that does not exist, without writing anything. */
function checkAcknowledged(topic: string, partition: number, acks: RecordMetadata[]): void {
  if (!acks.some((ack) => ack.topicName === topic && ack.partition === partition && ack.errorCode === 0)) {
    throw new Error(`The broker did not acknowledge a write to ${topic}[${partition}]`);
  }
}
