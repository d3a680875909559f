import type { Admin, Kafka, RetryOptions } from 'kafkajs';
import { ByteReader } from '../byte-reader.js';
import type { ProtocolRequest } from '../requests.js';
import { newEncoder, protocolError, type KafkajsBroker, type KafkajsCluster } from './internals.js';

/** An admin client, with the routing layer that kafkajs keeps private. */
export function adminWithCluster(
  kafka: Kafka,
  retry: RetryOptions,
): { admin: Admin; cluster: KafkajsCluster } {
  const factories = kafka as unknown as Record<symbol, (options: unknown) => KafkajsCluster>;
  const key = Object.getOwnPropertySymbols(kafka).find(({ description }) =>
    description?.endsWith('createCluster'),
  ) as symbol;
  const create = factories[key] as (options: unknown) => KafkajsCluster;
  let cluster: KafkajsCluster | undefined;
  factories[key] = (options) => (cluster = create(options));
  return { admin: kafka.admin({ retry }), cluster: cluster as KafkajsCluster };
}

/** Sends a request that we have encoded ourselves. */
export async function sendRequest<T>(
  { connectionPool }: KafkajsBroker,
  { body, read, ...api }: ProtocolRequest<T>,
): Promise<T> {
  const payload = await connectionPool.send({
    request: { ...api, encode: () => Promise.resolve(newEncoder().writeBuffer(body)) },
    response: { decode: (bytes) => Promise.resolve(bytes), parse: (bytes) => bytes },
  });
  return read(new ByteReader(payload as Buffer), (code) => {
    if (code !== 0) throw protocolError(code);
  });
}
