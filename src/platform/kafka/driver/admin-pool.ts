import { bulkhead } from 'cockatiel';
import { errorType, kafkaFailure, newKafka, type KafkaConnection } from './connection.js';
import { adminWithCluster } from './repairs/admin.js';

const MAX_CLIENTS = 8;
/** Each connection polls for timeouts, so clients that are not needed cost CPU. */
const MAX_IDLE_CLIENTS = 2;

type AdminClient = ReturnType<typeof adminWithCluster>;

/**
 * Gives each request an admin client to itself. Concurrent requests on one client would overwrite each other's
 * metadata inside kafkajs, and in a shared queue one request to a frozen broker would hold up all the others.
 */
export class AdminPool {
  readonly #limit = bulkhead(MAX_CLIENTS, Infinity);
  #idle: AdminClient[] = [];

  constructor(private readonly connection: KafkaConnection) {}

  use<T>(request: (client: AdminClient) => Promise<T>): Promise<T> {
    return this.#limit.execute(async () => {
      const idle = this.#idle;
      const client =
        idle.pop() ?? adminWithCluster(newKafka(this.connection), { retries: 4, initialRetryTime: 50 });
      try {
        await client.admin.connect();
        return await request(client);
      } catch (error) {
        // A client can miss that a broker or leader has moved, and the others know no better than this one did.
        if (errorType(error) !== 'UNKNOWN_TOPIC_OR_PARTITION') void this.clear();
        throw kafkaFailure(this.connection, error);
      } finally {
        if (idle === this.#idle && idle.length < MAX_IDLE_CLIENTS) idle.push(client);
        else void disconnect(client);
      }
    });
  }

  /** Disconnects the idle clients now, and the others when their requests end. */
  async clear(): Promise<void> {
    const idle = this.#idle;
    this.#idle = [];
    await Promise.all(idle.map(disconnect));
  }
}

function disconnect({ admin }: AdminClient): Promise<void> {
  return admin.disconnect().catch(() => undefined);
}
