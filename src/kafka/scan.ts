import { randomUUID } from 'node:crypto';
import { createRuntime } from '../runtime/runtime.js';
import type { Cluster } from './cluster.js';
import { Leadership, type LeadershipOptions } from './leadership.js';

const TIMEOUT_MS = 20_000;

/** Reads a topic once, up to its present end, in a group of one that commits nothing. */
export async function scanTopic(
  cluster: Cluster,
  groupPrefix: string,
  options: Pick<LeadershipOptions, 'topic' | 'from' | 'follow'>,
): Promise<void> {
  const { runtime, crashed } = createRuntime(cluster.connection.log);
  const reader = new Leadership(
    cluster,
    { ...options, groupId: `${groupPrefix}.${randomUUID()}`, sessionTimeoutMs: TIMEOUT_MS },
    runtime,
  );
  try {
    await Promise.race([crashed, reader.readAll(AbortSignal.timeout(TIMEOUT_MS))]);
  } finally {
    void reader.stop();
  }
}
