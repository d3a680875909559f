import registryLibrary from '@kafkajs/confluent-schema-registry';
import { FatalError, messageOf } from '../../runtime/errors.js';
import { plainValue, safeTypes } from './avro.js';

const { SchemaRegistry, SchemaType } = registryLibrary;
type Client = InstanceType<typeof SchemaRegistry>;
type Middleware = NonNullable<ConstructorParameters<typeof SchemaRegistry>[0]['middlewares']>[number];

const FRAME_BYTES = 5;
const TIMEOUT_MS = 10_000;
const MISSING_FOR_MS = 10_000;

type Unframed =
  | { kind: 'value'; value: unknown }
  | { kind: 'json'; bytes: Buffer }
  | { kind: 'unreadable'; detail: string };

/** The library has no timeout of its own. */
const withTimeout: Middleware = () => ({
  prepareRequest: async (next) => (await next()).enhance({ timeout: TIMEOUT_MS }),
});

/** We validate records ourselves, so JSON Schemas are never compiled and any draft is accepted. */
const acceptAnyJson = { compile: () => () => true, addSchema: () => undefined };

/** A Confluent-compatible schema registry. Methods reject for registry failures, never for a bad record. */
export class Registry {
  readonly #client: Client;
  readonly #host: string;
  #missing = { ids: new Set<number>(), until: 0 };

  constructor(url: string) {
    const { origin, pathname, username, password } = new URL(url);
    this.#host = (origin + pathname).replace(/\/$/, '');
    const auth = username
      ? { username: decodeURIComponent(username), password: decodeURIComponent(password) }
      : undefined;
    const options = {
      [SchemaType.JSON]: { ajvInstance: acceptAnyJson },
      [SchemaType.AVRO]: { typeHook: safeTypes },
    };
    this.#client = new SchemaRegistry(
      { host: this.#host, auth, retry: { retries: 0 }, middlewares: [withTimeout] },
      options as unknown as ConstructorParameters<typeof SchemaRegistry>[1],
    );
  }

  async unframe(bytes: Buffer): Promise<Unframed> {
    if (bytes.length < FRAME_BYTES)
      return unreadable('starts with a zero byte, but is too short for a schema id');
    const id = bytes.readInt32BE(1);
    const unknown = unreadable(`schema id ${id} is not in the registry`);
    if (Date.now() > this.#missing.until)
      this.#missing = { ids: new Set(), until: Date.now() + MISSING_FOR_MS };
    if (id < 0 || this.#missing.ids.has(id)) return unknown;
    try {
      await this.#client.getSchema(id);
    } catch (error) {
      if (statusOf(error) === undefined)
        return unreadable(`schema ${id} cannot be used: ${messageOf(error)}`);
      // The library reports a refused connection as 400, so only a 404 can mean that the record is bad.
      if (statusOf(error) !== 404) throw this.#outage(error);
      // A wrong path in the URL gives 404 for every id, and must not turn good events into dead letters.
      await this.ping();
      this.#missing.ids.add(id);
      return unknown;
    }
    const type = this.#client.cache.getSchema(id)?.type;
    if (type === SchemaType.JSON) return { kind: 'json', bytes: bytes.subarray(FRAME_BYTES) };
    if (type !== SchemaType.AVRO) return unreadable(`schema ${id} is Protobuf, which is not supported`);
    try {
      return { kind: 'value', value: plainValue(await this.#client.decode(bytes)) };
    } catch (error) {
      return unreadable(`not valid Avro for schema ${id}: ${messageOf(error)}`);
    }
  }

  /** Registers the topic's value schema, and returns its encoder. */
  async register(topic: string, avroSchema: unknown): Promise<(value: object) => Promise<Buffer>> {
    const subject = `${topic}-value`;
    try {
      // The library's own `register` pins a new subject to BACKWARD, and refuses one set to anything else.
      const response = await this.#routes.Subject.register({
        subject,
        body: { schema: JSON.stringify(avroSchema) },
      });
      const { id } = response.data();
      await this.#client.getSchema(id);
      return (value) => this.#client.encode(id, value);
    } catch (error) {
      if (statusOf(error) !== 409) throw this.#outage(error);
      throw new FatalError(
        `Subject ${subject} holds a schema that is incompatible with ours: ${messageOf(error)}`,
      );
    }
  }

  async ping(): Promise<void> {
    await this.#routes.Subject.all().catch((error: unknown) => {
      if (statusOf(error) !== 403) throw this.#outage(error);
    });
  }

  get #routes(): Routes {
    return (this.#client as unknown as { api: Routes }).api;
  }

  #outage(error: unknown): Error {
    return new Error(`The schema registry at ${this.#host} failed: ${messageOf(error).slice(0, 200)}`);
  }
}

interface Routes {
  Subject: {
    all(): Promise<unknown>;
    register(request: { subject: string; body: { schema: string } }): Promise<{ data(): { id: number } }>;
  };
}

function statusOf(error: unknown): unknown {
  return error instanceof Error && 'status' in error ? error.status : undefined;
}

function unreadable(detail: string): Unframed {
  return { kind: 'unreadable', detail };
}
