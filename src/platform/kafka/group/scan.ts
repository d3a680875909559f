import { createRuntime } from '../../runtime/runtime.js';
import type { Cluster } from '../driver/cluster.js';
import { LeaderElection, type ElectionOptions } from './leader-election.js';

const TIMEOUT_MS = 20_000;

/** Reads a topic up to its current end, in a single-member group that commits no offsets. */
export async function scanTopic(
  cluster: Cluster,
  options: Pick<ElectionOptions, 'groupId' | 'topic' | 'from' | 'follow'>,
  signal = AbortSignal.timeout(TIMEOUT_MS),
): Promise<void> {
  const { runtime, crashed } = createRuntime(cluster.connection.log);
  const reader = new LeaderElection(cluster, { ...options, sessionTimeoutMs: TIMEOUT_MS }, runtime);
  try {
    await Promise.race([crashed, reader.readAll(signal)]);
  } finally {
    void reader.stop();
  }
}
