// Access to kafkajs's private modules. The files in this folder work only with version 2.2.4, which is pinned.
import { createRequire } from 'node:module';

const load = createRequire(import.meta.url);

export const internal = (path: string): unknown => load(`kafkajs/src/${path}`);

export const prototypeOf = (path: string): unknown => (internal(path) as { prototype: unknown }).prototype;

export interface Encoder {
  writeString(text: string | null): Encoder;
  writeInt16(value: number): Encoder;
  writeInt32(value: number): Encoder;
  writeInt64(value: unknown): Encoder;
  /** Writes the length and then the bytes. */
  writeBytes(bytes: Buffer): Encoder;
  writeBuffer(bytes: Buffer): Encoder;
}

export const newEncoder = (): Encoder => new (internal('protocol/encoder') as new () => Encoder)();

export interface Protocol {
  request: { apiName: string; apiKey: number; apiVersion: number; encode: () => Promise<unknown> };
  response: { decode: (payload: Buffer) => Promise<unknown>; parse: (decoded: never) => unknown };
}

export interface KafkajsBroker {
  isConnected(): boolean;
  connectionPool: { send(protocol: Protocol): Promise<unknown> };
}

/** The routing layer behind an admin client. */
export interface KafkajsCluster {
  findGroupCoordinator: (
    this: KafkajsCluster,
    request: { groupId: string; coordinatorType?: number },
  ) => Promise<KafkajsBroker>;
  addTargetTopic(topic: string): Promise<void>;
  refreshMetadata(): Promise<void>;
  findLeaderForPartitions(topic: string, partitions: number[]): Record<string, number[]>;
  findBroker(node: { nodeId: string }): Promise<KafkajsBroker>;
}

export function protocolError(code: number): Error {
  return (internal('protocol/error') as { createErrorFromCode(code: number): Error }).createErrorFromCode(
    code,
  );
}
