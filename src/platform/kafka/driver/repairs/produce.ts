import type { CompressionTypes } from 'kafkajs';
import { encodeBatch, type OutgoingMessage } from '../record-batch.js';
import { internal, newEncoder, type Encoder, type Protocol } from './internals.js';

/**
 * Given as a send's `compression`, this selects our own encoder. It is not a value that kafkajs knows, so an
 * application that shares our copy of kafkajs never passes it.
 */
export const GZIP_IF_SMALLER = Symbol('gzip if smaller') as unknown as CompressionTypes;

interface ProduceRequest {
  acks: number;
  timeout: number;
  compression: unknown;
  transactionalId?: string;
  producerId: { toString(): string };
  producerEpoch: number;
  topicData: {
    topic: string;
    partitions: { partition: number; firstSequence: number; messages: OutgoingMessage[] }[];
  }[];
}

/** Versions 3 to 7 of the Produce request have the same layout, and every supported broker has one of them. */
export function useOwnBatchEncoder(): void {
  const produce = internal('protocol/requests/produce') as {
    protocol: (choice: { version: number }) => (request: ProduceRequest) => Protocol;
  };
  const { protocol } = produce;
  produce.protocol = (choice) => (request) => {
    const stock = protocol(choice)(request);
    if (request.compression !== GZIP_IF_SMALLER) return stock;
    return { ...stock, request: { ...stock.request, encode: () => encodeRequest(request) } };
  };
}

async function encodeRequest(request: ProduceRequest): Promise<Encoder> {
  const { transactionalId = null, acks, timeout, producerEpoch, topicData } = request;
  const origin = {
    producerId: request.producerId.toString(),
    producerEpoch,
    transactional: transactionalId !== null,
  };
  const encoder = newEncoder();
  encoder.writeString(transactionalId).writeInt16(acks).writeInt32(timeout).writeInt32(topicData.length);
  for (const { topic, partitions } of topicData) {
    encoder.writeString(topic).writeInt32(partitions.length);
    for (const { partition, firstSequence, messages } of partitions)
      encoder.writeInt32(partition).writeBytes(await encodeBatch(messages, { ...origin, firstSequence }));
  }
  return encoder;
}
