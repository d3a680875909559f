import type { Producer } from 'kafkajs';
import { kafkaFailure, newProducer, type KafkaConnection } from './connection.js';
import { splitBySize, toKafka, type OutputRecord } from './records.js';

/** A non-transactional producer with Java's key partitioner. A failed send may be partly written. */
export class Publisher {
  #producer: Producer | undefined;

  constructor(private readonly connection: KafkaConnection) {}

  /** Do not call this concurrently: after a lost acknowledgement, kafkajs can drop one of two sends. */
  async send(topic: string, records: readonly OutputRecord[], maxRecordBytes: number): Promise<void> {
    try {
      for (const batch of splitBySize(records, maxRecordBytes)) {
        const producer = await this.#connected();
        const acks = await producer.send({
          topic,
          acks: -1,
          messages: batch.map((record) => toKafka(record)),
        });
        if (acks.length === 0) throw new Error(`The broker did not acknowledge a write to ${topic}`);
      }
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

  async #connected(): Promise<Producer> {
    if (!this.#producer) {
      this.#producer = newProducer(this.connection, { idempotent: true });
      await this.#producer.connect();
    }
    return this.#producer;
  }
}
