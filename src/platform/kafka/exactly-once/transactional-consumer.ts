import { finishesWithin, type Runtime, type Stoppable } from '../../runtime/runtime.js';
import type { Cluster } from '../driver/cluster.js';
import { GroupMember } from '../group/member.js';
import { Dispatcher } from './dispatcher.js';
import { PartitionOwner, type OwnerOptions } from './partition-owner.js';
import { TransactionalProducer } from './transactional-producer.js';

const LAST_COMMIT_TIMEOUT_MS = 5000;

export interface TransactionalOptions extends OwnerOptions {
  groupId: string;
  topic: string;
  sessionTimeoutMs: number;
  concurrency: number;
  /** How long `stop` waits for running calls. Those that take longer are left to the next owner. */
  drainTimeoutMs: number;
}

/** Processes each record of a topic exactly once. Concurrency is not limited by the partition count. */
export function consumeTransactionally(
  cluster: Cluster,
  options: TransactionalOptions,
  runtime: Runtime,
): Stoppable {
  const { groupId, topic, sessionTimeoutMs } = options;
  const dispatcher = new Dispatcher(options.concurrency);
  const owners = new Set<PartitionOwner>();
  let stopping = false;

  const member = new GroupMember(cluster, { groupId, topic, sessionTimeoutMs }, runtime, (assigned) => {
    const owner = new PartitionOwner(assigned, dispatcher, options);
    if (stopping) owner.drain();
    owners.add(owner);
    void owner.done.then(() => owners.delete(owner));
    return owner;
  });

  return {
    async stop() {
      stopping = true;
      for (const owner of owners) owner.drain();
      const drained = Promise.all([...owners].map(({ done }) => done));
      if (!(await finishesWithin(options.drainTimeoutMs, drained))) {
        runtime.log.warn(
          { running: dispatcher.running },
          'Stopping without the calls that are still running',
        );
        for (const owner of owners) owner.abandonRunning();
        await finishesWithin(LAST_COMMIT_TIMEOUT_MS, drained);
      }
      await member.leave();
    },
  };
}

/**
 * Commits a new group's starting offsets for all partitions in one transaction. After that, a partition
 * without an offset must have been added later, so it is read from its start.
 */
export async function commitStartingOffsets(
  cluster: Cluster,
  { groupId, topic }: { groupId: string; topic: string },
  transactionalId: string,
  start: 'latest' | number,
): Promise<void> {
  const isNew = async (): Promise<boolean> => (await cluster.committed(groupId, topic)).size === 0;
  if (!(await isNew())) return;
  const producer = await TransactionalProducer.fence(cluster.connection, transactionalId);
  try {
    // Two workers that start together can both find the group new. Fencing ends the other worker's
    // transaction, so checking again tells us whether it committed.
    await cluster.stableCommitted(groupId, { topic, partition: 0 });
    if (!(await isNew())) return;
    const atTime = start === 'latest' ? undefined : await cluster.offsetsAt(topic, start);
    const offsets = new Map(
      [...(await cluster.offsetRanges(topic))].map(([partition, { high }]) => [
        partition,
        { offset: atTime?.get(partition) ?? high, metadata: null },
      ]),
    );
    await producer.commit({ records: [], partition: 0, maxRecordBytes: new Map(), groupId, topic, offsets });
  } finally {
    await producer.close();
  }
}
