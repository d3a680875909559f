import { decodeJson, LIMITS, TOO_LARGE, type Decoded } from '../contract/json.js';
import { avroSchemaOf, type RecordType } from '../contract/schemas.js';
import { isFramed } from '../platform/kafka/driver/records.js';
import type { Registry } from '../platform/kafka/serde/registry.js';
import { retryUntilAvailable, type Runtime } from '../platform/runtime/runtime.js';

export type Encode = (value: object) => Buffer | Promise<Buffer>;

const SOURCE = 'schema registry';

/** Imported on demand, because the library is slow to load and most installations have no registry. */
export async function registryAt(url: string): Promise<Registry> {
  const { Registry } = await import('../platform/kafka/serde/registry.js');
  return new Registry(url);
}

/**
 * Encodes and decodes values as JSON or in the registry's wire format. Retries while the registry is down.
 */
export class Serializer {
  #registry: Promise<Registry> | undefined;

  constructor(
    private readonly settings: { SCHEMA_REGISTRY_URL: string | undefined; OUTPUT_FORMAT: 'json' | 'avro' },
    private readonly runtime: Pick<Runtime, 'health'>,
  ) {}

  async decode(bytes: Buffer | null, signal: AbortSignal, maxBytes = LIMITS.bytes): Promise<Decoded> {
    if (bytes === null) return { kind: 'unreadable', detail: 'the record has no value' };
    if (bytes.length > maxBytes) return TOO_LARGE;
    if (!isFramed(bytes)) return decodeJson(bytes);
    const registry = await this.#connect();
    if (!registry) {
      return {
        kind: 'unreadable',
        detail: 'framed for a schema registry, but SCHEMA_REGISTRY_URL is not set',
      };
    }
    const unframed = await retryUntilAvailable(SOURCE, this.runtime, signal, () => registry.unframe(bytes));
    return unframed.kind === 'json' ? decodeJson(unframed.bytes) : unframed;
  }

  async encoderFor(topic: string, shape: RecordType, signal: AbortSignal): Promise<Encode> {
    const registry = await this.#connect();
    if (this.settings.OUTPUT_FORMAT === 'json' || !registry)
      return (value) => Buffer.from(JSON.stringify(value));
    const encode = await retryUntilAvailable(SOURCE, this.runtime, signal, () =>
      registry.register(topic, avroSchemaOf(shape)),
    );
    return (value) =>
      encode(
        'context' in value && value.context ? { ...value, context: JSON.stringify(value.context) } : value,
      );
  }

  #connect(): Promise<Registry> | undefined {
    const { SCHEMA_REGISTRY_URL: url } = this.settings;
    return url ? (this.#registry ??= registryAt(url)) : undefined;
  }
}
