import kafkajs, { type ICustomPartitioner, type Message, type Producer } from 'kafkajs';
import { kafkaFailure, newProducer, type KafkaConnection } from './connection.js';
import { splitBySize, toKafka, type OutputRecord } from './records.js';

const MAX_SENDS = 3;

/** A non-transactional producer with Java's key partitioner. A failed send may be partly written. */
export class Publisher {
  readonly #partitionOf = new WeakMap<Message, number>();
  #producer: Producer | undefined;

  constructor(private readonly connection: KafkaConnection) {}

  /** Do not call this concurrently: after a lost acknowledgement, kafkajs can drop one of two sends. */
  async send(topic: string, records: readonly OutputRecord[], maxRecordBytes: number): Promise<void> {
    try {
      for (const batch of splitBySize(records, maxRecordBytes)) await this.#sendBatch(topic, batch);
    } catch (error) {
      // The producer's sequence numbers are now unknown, so the broker could drop its next batch as a
      // duplicate.
      await this.close();
      throw kafkaFailure(this.connection, error);
    }
  }

  async close(): Promise<void> {
    const producer = this.#producer;
    this.#producer = undefined;
    await producer?.disconnect().catch(() => undefined);
  }

  /**
   * When kafkajs retries a send, it leaves out every broker that has already answered. If a partition has moved
   * to such a broker meanwhile, its records are dropped without an error. So each partition's answer is checked.
   */
  async #sendBatch(topic: string, batch: readonly OutputRecord[]): Promise<void> {
    let messages = batch.map((record) => toKafka(record, record.partition));
    for (let sends = 0; messages.length > 0; sends++) {
      if (sends === MAX_SENDS) throw new Error(`The broker did not acknowledge a write to ${topic}`);
      const acks = await (await this.#connected()).send({ topic, acks: -1, messages });
      const written = new Set(acks.map(({ partition }) => partition));
      messages = messages.filter((message) => !written.has(this.#partitionOf.get(message) ?? -1));
    }
  }

  async #connected(): Promise<Producer> {
    if (!this.#producer) {
      const partitioner = kafkajs.Partitioners.DefaultPartitioner();
      const createPartitioner: ICustomPartitioner = () => (request) => {
        const partition = this.#partitionOf.get(request.message) ?? partitioner(request);
        this.#partitionOf.set(request.message, partition);
        return partition;
      };
      this.#producer = newProducer(this.connection, { idempotent: true, createPartitioner });
      await this.#producer.connect();
    }
    return this.#producer;
  }
}
