import { registryAt } from '../client/wire.js';
import type { Cluster } from '../kafka/cluster.js';
import { messageOf } from '../runtime/errors.js';
import type { Health } from '../runtime/health.js';
import { within } from '../runtime/runtime.js';
import { groupId, topicNames } from '../settings/names.js';
import type { Settings } from '../settings/settings.js';

const CHECK_TIMEOUT_MS = 4000;

export interface Check {
  name: string;
  ok: boolean;
  detail: string;
}

export interface GroupLag {
  role: Stage;
  group: string;
  topic: string;
  /** Null while the topic does not exist. */
  lag: number | null;
}

export const STAGES = ['reflect', 'record'] as const;
export type Stage = (typeof STAGES)[number];

export async function lagOf(cluster: Cluster, settings: Settings, role: Stage): Promise<GroupLag> {
  const topic = topicNames(settings)[role === 'reflect' ? 'interactions' : 'reflections'];
  const group = groupId(settings, role);
  return {
    role,
    group,
    topic,
    lag: (await cluster.partitionCount(topic)) > 0 ? await cluster.lag(group, topic) : null,
  };
}

export interface Dependencies {
  settings: Settings;
  cluster?: Cluster;
  pingStore?: () => Promise<unknown>;
  /** The groups whose progress counts. */
  stages: readonly Stage[];
  /** A running service's own problems, which is where a judge's outage shows. */
  health?: Health;
}

/** Checks each dependency, and that a group with lag is moving. */
export class Readiness {
  readonly #progress = new Map<Stage, { mark: string; since: number }>();
  #running: Promise<Check[]> | undefined;
  #watching: Promise<Check[]> | undefined;

  constructor(private readonly dependencies: Dependencies) {}

  /** Callers that come together share one round, so that probes cannot pile up behind an outage. */
  check(): Promise<Check[]> {
    return (this.#running ??= this.#checkAll().finally(() => (this.#running = undefined)));
  }

  /** Only whether the groups move, which has to be watched over time. */
  checkProgress(): Promise<Check[]> {
    const { cluster, stages } = this.dependencies;
    return (this.#watching ??= Promise.all(
      cluster ? stages.map((stage) => attempt(stage, () => this.#checkStage(cluster, stage))) : [],
    ).finally(() => (this.#watching = undefined)));
  }

  async #checkAll(): Promise<Check[]> {
    const { settings, cluster, pingStore, health } = this.dependencies;
    const { SCHEMA_REGISTRY_URL: registryUrl } = settings;
    const checks = await Promise.all([
      ...(cluster ? [attempt('kafka', () => cluster.ping())] : []),
      ...(pingStore ? [attempt('clickhouse', pingStore)] : []),
      ...(registryUrl
        ? [attempt('schema registry', async () => (await registryAt(registryUrl)).ping())]
        : []),
      this.checkProgress(),
    ]);
    const problems = health?.problems() ?? [];
    return [
      ...checks.flat(),
      ...problems.map(({ source, message, since }) => ({
        name: source,
        ok: false,
        detail: `${message} (since ${since})`,
      })),
    ];
  }

  async #checkStage(cluster: Cluster, stage: Stage): Promise<string> {
    const { settings } = this.dependencies;
    const { group, topic, lag } = await lagOf(cluster, settings, stage);
    if (lag === null) throw new Error(`Topic ${topic} does not exist`);
    // The metadata moves even while one slow call holds the offset back.
    const mark = JSON.stringify([...(await cluster.committed(group, topic))].sort(([a], [b]) => a - b));
    const last = this.#progress.get(stage);
    const since = lag > 0 && last?.mark === mark ? last.since : Date.now();
    if (lag > 0) this.#progress.set(stage, { mark, since });
    else this.#progress.delete(stage);

    if (lag > 0 && (await cluster.memberCount(group)) === 0)
      throw new Error(`lag ${lag}, and ${group} has no worker`);
    if (Date.now() - since > settings.STALL_TIMEOUT_MS) {
      throw new Error(`lag ${lag}, and no progress since ${new Date(since).toISOString()}`);
    }
    return `lag ${lag}`;
  }
}

async function attempt(name: string, check: () => Promise<unknown>): Promise<Check> {
  try {
    const outcome = check();
    if (!(await within(CHECK_TIMEOUT_MS, outcome)))
      throw new Error(`no answer within ${CHECK_TIMEOUT_MS} ms`);
    const detail = await outcome;
    return { name, ok: true, detail: typeof detail === 'string' ? detail : 'answers' };
  } catch (error) {
    return { name, ok: false, detail: messageOf(error) };
  }
}
