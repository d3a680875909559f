import type { Producer } from 'kafkajs';
import { kafkaFailure, newProducer, type KafkaConnection } from './connection.js';
import { splitBySize, toKafka, type OutputRecord } from './records.js';

/** A plain producer, partitioned by key as Java's is. A send that fails may have been written in part. */
export class Publisher {
  #producer: Producer | undefined;

  constructor(private readonly connection: KafkaConnection) {}

  /** One call at a time: of two at once, kafkajs can lose one after a lost acknowledgement. */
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
      // Its sequence numbers are in doubt, and the broker could take the next batch for a repeat.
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
