// Applies our patches to kafkajs's internals. The small ones are in this file.
import type { FetchedMessage } from '../fetch-response.js';
import { addLegacyCodecs, guardRequests } from './connections.js';
import { repairConsumerGroup } from './consumer-group.js';
import { prototypeOf, type KafkajsBroker, type KafkajsCluster } from './internals.js';
import { commitLeaderEpochs } from './offset-commit.js';
import { useOwnBatchEncoder } from './produce.js';

interface FetchedPartition {
  messages: FetchedMessage[];
  abortedTransactions?: { producerId: string; firstOffset: string }[] | null;
}

interface Broker {
  fetch: (this: Broker, request: unknown) => Promise<{ responses: { partitions: FetchedPartition[] }[] }>;
}

interface RequestQueue {
  pending: unknown[];
  scheduleCheckPendingRequests: (this: RequestQueue) => void;
}

const COORDINATOR_CACHE_MS = 1000;

let repaired = false;

export function repairKafkajs(): void {
  if (repaired) return;
  repaired = true;
  stopIdleTimer(prototypeOf('network/requestQueue') as RequestQueue);
  filterAbortsFully(prototypeOf('broker') as Broker);
  guardRequests();
  useOwnBatchEncoder();
  commitLeaderEpochs();
  addLegacyCodecs();
  repairConsumerGroup();
  cacheCoordinators(prototypeOf('cluster') as KafkajsCluster);
}

/** Unpatched, every idle connection re-arms a 1 ms timer forever. */
function stopIdleTimer(queue: RequestQueue): void {
  const schedule = queue.scheduleCheckPendingRequests;
  queue.scheduleCheckPendingRequests = function () {
    if (this.pending.length > 0) schedule.call(this);
  };
}

/** A producer looks its coordinators up again before every request, which doubles a transaction's round trips. */
function cacheCoordinators(prototype: KafkajsCluster): void {
  const find = prototype.findGroupCoordinator;
  const caches = new WeakMap<KafkajsCluster, Map<string, { broker: KafkajsBroker; until: number }>>();
  prototype.findGroupCoordinator = async function (request) {
    // Only a producer names the type. A consumer or an admin client asks rarely, and must get a fresh answer.
    if (request.coordinatorType === undefined) return find.call(this, request);
    const cache = caches.get(this) ?? new Map<string, { broker: KafkajsBroker; until: number }>();
    const key = `${request.coordinatorType} ${request.groupId}`;
    const cached = cache.get(key);
    if (cached?.broker.isConnected() && cached.until > Date.now()) return cached.broker;
    const broker = await find.call(this, request);
    caches.set(this, cache.set(key, { broker, until: Date.now() + COORDINATOR_CACHE_MS }));
    return broker;
  };
}

function filterAbortsFully(broker: Broker): void {
  const fetch = broker.fetch;
  broker.fetch = async function (request) {
    const response = await fetch.call(this, request);
    for (const { partitions } of response.responses) partitions.forEach(hideAborted);
    return response;
  };
}

const ABORT_MARKER = Buffer.alloc(4);

/**
 * kafkajs lets aborted records through when two producers' aborts overlap, or when a record's key looks
 * like an abort marker. Here they are flagged as control records, which it skips while counting their offsets.
 */
export function hideAborted(partition: FetchedPartition): void {
  if (!partition.abortedTransactions?.length) return;
  const upcoming = partition.abortedTransactions.toSorted(
    (a, b) => Number(b.firstOffset) - Number(a.firstOffset),
  );
  const aborting = new Set<string>();
  for (const message of partition.messages) {
    for (
      let abort;
      (abort = upcoming.at(-1)) && Number(abort.firstOffset) <= Number(message.offset);
      upcoming.pop()
    ) {
      aborting.add(abort.producerId);
    }
    const { producerId, inTransaction } = message.batchContext ?? {};
    if (!inTransaction || producerId === undefined) continue;
    if (!message.isControlRecord) message.isControlRecord = aborting.has(producerId);
    else if (message.key?.equals(ABORT_MARKER)) aborting.delete(producerId);
  }
  partition.abortedTransactions = [];
}
