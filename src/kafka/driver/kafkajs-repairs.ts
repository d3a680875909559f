// All our patches to kafkajs's internals. They only work with version 2.2.4, which is pinned.
import { createRequire } from 'node:module';
import type { KafkaMessage } from 'kafkajs';

export interface RawMessage {
  offset: string;
  key: Buffer | null;
  isControlRecord: boolean;
  batchContext?: { producerId: string; inTransaction: boolean };
}

export interface FetchedPartition {
  messages: RawMessage[];
  abortedTransactions?: { producerId: string; firstOffset: string }[] | null;
}

export interface FetchedBatch {
  partition: number;
  fetchedOffset: string;
  messages: KafkaMessage[];
  rawMessages: unknown[];
  lastOffset(): string;
}

/** To use these hooks, a consumer sets them on its assigner, which the patched group can reach. */
export interface FetchHooks {
  /** Called before each fetch. Unpatched, kafkajs only lets us set this timing when a consumer is created. */
  fetchTiming(): { fetchWaitMs: number; heartbeatNow: boolean };
  /** Unlike `eachBatch`, this also sees batches that hold nothing but transaction markers. */
  onFetched(batch: FetchedBatch): void;
  /** Replaces kafkajs's own recovery, which commits an offset and so would erase the checkpoint. */
  onOutOfRange(partition: number): void;
}

interface ConsumerGroup {
  assigners: { hooks?: FetchHooks }[];
  maxWaitTime: number;
  lastRequest: number;
  fetch: (this: ConsumerGroup, nodeId: string) => Promise<FetchedBatch[]>;
  recoverFromOffsetOutOfRange: (this: ConsumerGroup, error: { partition: number }) => Promise<void>;
}

interface Broker {
  fetch: (this: Broker, request: unknown) => Promise<{ responses: { partitions: FetchedPartition[] }[] }>;
}

interface RequestQueue {
  pending: unknown[];
  scheduleCheckPendingRequests: (this: RequestQueue) => void;
}

const require = createRequire(import.meta.url);
const prototypeOf = (path: string): unknown =>
  (require(`kafkajs/src/${path}`) as { prototype: unknown }).prototype;

let repaired = false;

export function repairKafkajs(): void {
  if (repaired) return;
  repaired = true;
  stopIdleTimer(prototypeOf('network/requestQueue') as RequestQueue);
  filterAbortsFully(prototypeOf('broker') as Broker);
  addFetchHooks(prototypeOf('consumer/consumerGroup') as ConsumerGroup);
}

/** Unpatched, every idle connection re-arms a 1 ms timer forever. */
function stopIdleTimer(queue: RequestQueue): void {
  const schedule = queue.scheduleCheckPendingRequests;
  queue.scheduleCheckPendingRequests = function () {
    if (this.pending.length > 0) schedule.call(this);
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

function addFetchHooks(group: ConsumerGroup): void {
  const { fetch, recoverFromOffsetOutOfRange } = group;
  group.fetch = async function (nodeId) {
    const timing = this.assigners[0]?.hooks?.fetchTiming();
    if (timing) this.maxWaitTime = timing.fetchWaitMs;
    if (timing?.heartbeatNow) this.lastRequest = 0;
    const batches = await fetch.call(this, nodeId);
    for (const batch of batches) this.assigners[0]?.hooks?.onFetched(batch);
    return batches;
  };
  group.recoverFromOffsetOutOfRange = async function (error) {
    const hooks = this.assigners[0]?.hooks;
    if (hooks) hooks.onOutOfRange(error.partition);
    else await recoverFromOffsetOutOfRange.call(this, error);
  };
}
