import { registryAt } from '../pipeline/serializer.js';
import { hasTopic } from '../pipeline/watermark.js';
import type { Cluster } from '../platform/kafka/driver/cluster.js';
import { messageOf } from '../platform/runtime/errors.js';
import type { Health, Problem } from '../platform/runtime/health.js';
import { finishesWithin } from '../platform/runtime/runtime.js';
import { sharedCall } from '../platform/runtime/waiting.js';
import type { Settings } from '../platform/settings/settings.js';
import { subscriptionOf, type Group } from '../topology.js';

const CHECK_TIMEOUT_MS = 4000;

export interface Check {
  name: string;
  ok: boolean;
  detail: string;
  /** It is only a notice, and `ok` is true. */
  notice?: true;
}

export interface Dependencies {
  settings: Settings;
  cluster?: Cluster;
  pingStore?: () => Promise<unknown>;
  /** The consumer groups whose progress is checked. */
  groups: readonly Group[];
  /** The running service's current problems. This is the only place where a judge outage shows up. */
  health?: Health;
  /** How many traces this process holds. */
  openTraces?: () => Promise<number | undefined>;
}

/** Checks that each dependency responds, and that each group with lag is making progress. */
export class Readiness {
  /** For each partition that has lag, by group and partition. */
  readonly #progress = new Map<string, { checkpoint: string; since: number }>();

  /** Concurrent callers share one round of checks, so that probes cannot pile up during an outage. */
  readonly check = sharedCall(() => this.#checkAll());

  /** Checks only that the groups make progress. It must be called regularly for a stall to be noticed. */
  readonly checkProgress = sharedCall(() => {
    const { cluster, groups } = this.dependencies;
    return Promise.all(
      cluster ? groups.map((role) => runCheck(role, () => this.#checkGroup(cluster, role))) : [],
    );
  });

  constructor(private readonly dependencies: Dependencies) {}

  async #checkAll(): Promise<Check[]> {
    const { settings, cluster, pingStore, health } = this.dependencies;
    const { SCHEMA_REGISTRY_URL: registryUrl } = settings;
    const checks = await Promise.all([
      ...(cluster ? [runCheck('kafka', () => cluster.ping())] : []),
      ...(pingStore ? [runCheck('clickhouse', pingStore)] : []),
      ...(registryUrl
        ? [runCheck('schema registry', async () => (await registryAt(registryUrl)).ping())]
        : []),
      this.checkProgress(),
    ]);
    const describe = ({ source, message, since }: Problem): Omit<Check, 'ok'> => ({
      name: source,
      detail: `${message} (since ${since})`,
    });
    return [
      ...checks.flat(),
      ...(health?.problems() ?? []).map((problem) => ({ ...describe(problem), ok: false })),
      ...(health?.notices() ?? []).map((notice): Check => ({ ...describe(notice), ok: true, notice: true })),
    ];
  }

  async #checkGroup(cluster: Cluster, role: Group): Promise<string> {
    const { settings } = this.dependencies;
    const { groupId, topic } = subscriptionOf(settings, role);
    if (!(await hasTopic(cluster, settings, role))) {
      if (role === 'traces') return 'no span has come yet';
      throw new Error(`Topic ${topic} does not exist`);
    }
    const stalled = [];
    let lag = 0;
    for (const { partition, committed, lag: behind } of await cluster.progress(groupId, topic)) {
      // The metadata is compared too, because it changes even while one slow call holds the offset back.
      const [key, checkpoint] = [`${role}/${partition}`, JSON.stringify(committed ?? null)];
      const last = this.#progress.get(key);
      const since = behind > 0 && last?.checkpoint === checkpoint ? last.since : Date.now();
      if (behind > 0) this.#progress.set(key, { checkpoint, since });
      else this.#progress.delete(key);
      if (Date.now() - since > settings.STALL_TIMEOUT_MS) stalled.push({ partition, since });
      lag += behind;
    }

    if (lag > 0 && (await cluster.memberCount(groupId)) === 0)
      throw new Error(`lag ${lag}, and ${groupId} has no worker`);
    if (stalled.length > 0) {
      const since = new Date(Math.min(...stalled.map((one) => one.since))).toISOString();
      const partitions = stalled.map(({ partition }) => partition).join(', ');
      throw new Error(`lag ${lag}, and no progress since ${since} on ${topic}[${partitions}]`);
    }
    const open = role === 'traces' ? await this.dependencies.openTraces?.() : undefined;
    return `lag ${lag}${open === undefined ? '' : `, open traces ${open}`}`;
  }
}

async function runCheck(name: string, check: () => Promise<unknown>): Promise<Check> {
  try {
    const outcome = check();
    if (!(await finishesWithin(CHECK_TIMEOUT_MS, outcome)))
      throw new Error(`no answer within ${CHECK_TIMEOUT_MS} ms`);
    const detail = await outcome;
    return { name, ok: true, detail: typeof detail === 'string' ? detail : 'answers' };
  } catch (error) {
    return { name, ok: false, detail: messageOf(error) };
  }
}
