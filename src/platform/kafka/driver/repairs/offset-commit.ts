// Commits an offset together with its leader epoch, which kafkajs cannot. It passes nothing but an offset's metadata
// from its caller to its encoder, so the epoch travels in front of the metadata and is taken off again here.
import { NO_EPOCH } from '../requests.js';
import { internal, newEncoder, type Encoder, type Protocol } from './internals.js';

const EPOCH_AND_METADATA = /^afterthought-epoch (\d+) (.*)$/s;

export function withLeaderEpoch(metadata: string, leaderEpoch: number): string {
  return leaderEpoch === NO_EPOCH ? metadata : `afterthought-epoch ${leaderEpoch} ${metadata}`;
}

interface CommitRequest {
  groupId: string;
  topics: { topic: string; partitions: { partition: number; offset: string; metadata?: string | null }[] }[];
  groupGenerationId: number;
  memberId: string;
  transactionalId: string;
  producerId: unknown;
  producerEpoch: number;
}

export function commitLeaderEpochs(): void {
  useVersion('offsetCommit', 6, ({ groupId, groupGenerationId, memberId }) =>
    newEncoder().writeString(groupId).writeInt32(groupGenerationId).writeString(memberId),
  );
  useVersion('txnOffsetCommit', 2, ({ transactionalId, groupId, producerId, producerEpoch }) =>
    newEncoder()
      .writeString(transactionalId)
      .writeString(groupId)
      .writeInt64(producerId)
      .writeInt16(producerEpoch),
  );
}

/** `apiVersion` is the first that has the epoch. Its response is the same as that of the version which kafkajs knows. */
function useVersion(
  name: string,
  apiVersion: number,
  encodeStart: (request: CommitRequest) => Encoder,
): void {
  const api = internal(`protocol/requests/${name}`) as {
    protocol: (choice: { version: number }) => (request: CommitRequest) => Protocol;
  };
  const { protocol } = api;
  api.protocol = (choice) => (request) => {
    const stock = protocol(choice)(request);
    const offsets = request.topics.flatMap(({ partitions }) => partitions);
    if (!offsets.some(({ metadata }) => EPOCH_AND_METADATA.test(metadata ?? ''))) return stock;
    const encode = (): Promise<Encoder> => Promise.resolve(encodeOffsets(encodeStart(request), request));
    return { ...stock, request: { ...stock.request, apiVersion, encode } };
  };
}

function encodeOffsets(encoder: Encoder, { topics }: CommitRequest): Encoder {
  encoder.writeInt32(topics.length);
  for (const { topic, partitions } of topics) {
    encoder.writeString(topic).writeInt32(partitions.length);
    for (const { partition, offset, metadata: given = null } of partitions) {
      const [, epoch = NO_EPOCH, metadata = given] = EPOCH_AND_METADATA.exec(given ?? '') ?? [];
      encoder.writeInt32(partition).writeInt64(offset).writeInt32(Number(epoch)).writeString(metadata);
    }
  }
  return encoder;
}
