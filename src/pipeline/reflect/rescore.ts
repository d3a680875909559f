// Works out what judging a range of history again would involve, by reading that part of the input topic and the store.
import { reflectionId, shortHash, userHash } from '../../contract/ids.js';
import type { Interaction } from '../../contract/interaction.js';
import { costOf, estimateUsage } from '../../judges/judge.js';
import type { OffsetRange } from '../../platform/kafka/driver/cluster.js';
import type { InputRecord } from '../../platform/kafka/driver/records.js';
import { scanTopic } from '../../platform/kafka/group/leader-election.js';
import type { Store } from '../../platform/store/store.js';
import { temporaryGroupId, type GroupSubscription } from '../../topology.js';
import type { StageContext } from '../context.js';
import { inputOptionsOf } from '../ingest/normalise.js';
import { readInteraction } from './record-handler.js';
import { exchangeOf, type ReflectionPolicy } from './reflect.js';
import { skipReason } from '../selection.js';

/** A record is written after its event, unless the producer's clock is wrong. This allows for such a clock. */
const CLOCK_SKEW_MS = 86_400_000;

/** Event times from `from` up to `until`, in epoch milliseconds. */
export interface Range {
  from: number;
  until: number;
}

/** What the store knows of a range. */
export interface StoredRange {
  events: number;
  /** The reflection ids that the judge has completed. */
  judged: ReadonlySet<string>;
}

export interface RescorePlan {
  judge: string;
  /** The distinct events of the range that the topic holds. */
  in_topic: number;
  /** The other events of the range that the store holds with their text. */
  in_store: number;
  /** The events that this judge has scored, or that an earlier run has passed. */
  already_done: number;
  to_judge: number;
  /** The stored events of the range whose text is in neither place. Null without a store. */
  missing: number | null;
  /** Set if the topic has deleted records that may lie in the range. It holds all that were written since. */
  complete_since: string | null;
  /** Estimates, and null for a judge that uses no tokens. The cost is also null without prices. */
  input_tokens: number | null;
  output_tokens: number | null;
  cost_usd: number | null;
}

export const startOfReading = ({ from }: Range): number => Math.max(0, from - CLOCK_SKEW_MS);

/** Identifies a job, so that running the same command again resumes it. */
export function jobOf({ judge, selection }: ReflectionPolicy, range: Range): string {
  return shortHash([judge.id, selection, range]).slice(0, 12);
}

export async function readStoredRange(
  store: Store,
  judge: string,
  { from, until }: Range,
): Promise<StoredRange> {
  const inRange =
    'toUnixTimestamp64Milli(occurred_at) >= {from:Int64} AND toUnixTimestamp64Milli(occurred_at) < {until:Int64}';
  const { events } = await store.row<{ events: number }>(
    `SELECT uniqExact(app, event_id) AS events FROM event_times WHERE ${inRange}`,
    { from, until },
  );
  const rows = await store.rows<{ id: string }>(
    `SELECT reflection_id AS id FROM reflection_rows WHERE judge = {judge:String} AND type = 'reflection_completed' AND ${inRange}`,
    { from, until, judge },
  );
  return { events, judged: new Set(rows.map(({ id }) => id)) };
}

/** The interactions that a job is about: those of its range, but for those of forgotten users. */
interface Scope {
  range: Range;
  /** The hashes of the forgotten users. */
  erased: ReadonlySet<string>;
}

const isIn = ({ range, erased }: Scope, { occurred_at, user_id }: Interaction): boolean =>
  Date.parse(occurred_at) >= range.from &&
  Date.parse(occurred_at) < range.until &&
  !erased.has(userHash(user_id));

/** Picks the interactions of the scope that the judge has not scored yet. */
export function needsRescoring(
  judge: string,
  scope: Scope,
  stored: StoredRange | undefined,
): (interaction: Interaction) => boolean {
  return (interaction) =>
    isIn(scope, interaction) &&
    !stored?.judged.has(reflectionId(interaction.app, interaction.event_id, judge));
}

/** Counts a job's events, first those of the topic and then those that only the store has. */
export class RescorePlanner {
  /** The reflection ids of the events that the topic holds. */
  readonly #inTopic = new Set<string>();
  readonly #totals = { inStore: 0, done: 0, toJudge: 0, chars: 0 };
  #completeSince: number | undefined;

  constructor(
    private readonly policy: ReflectionPolicy,
    private readonly range: Range,
    private readonly stored: StoredRange | undefined,
  ) {}

  get counted(): number {
    return this.#inTopic.size + this.#totals.inStore;
  }

  async countTopic(
    {
      settings,
      cluster,
      serializer,
      signal,
    }: Pick<StageContext, 'settings' | 'cluster' | 'serializer' | 'signal'>,
    { groupId, topic, ends }: GroupSubscription & { ends: Map<number, OffsetRange> },
    erased: Scope['erased'],
  ): Promise<void> {
    const { range } = this;
    const committed = await cluster.committed(groupId, topic);
    const inputOptions = inputOptionsOf(settings);
    const count = async (record: InputRecord): Promise<void> => {
      if (record.refused || record.offset >= (ends.get(record.partition)?.high ?? 0)) return;
      const event = await readInteraction(record, { serializer, inputOptions }, signal);
      if (event.kind !== 'interaction' || !isIn({ range, erased }, event.interaction)) return;
      const id = this.#idOf(event.interaction);
      if (this.#inTopic.has(id)) return;
      this.#inTopic.add(id);
      this.#count(event.interaction, record.offset < (committed.get(record.partition)?.offset ?? 0));
    };

    let counting = Promise.resolve();
    await scanTopic(
      cluster,
      {
        groupId: temporaryGroupId(settings, 'scan'),
        topic,
        from: () => cluster.offsetsAt(topic, startOfReading(range)),
        // A record that cannot be counted is left to Reflect, which makes a dead letter of it.
        follow: (record) => void (counting = counting.then(() => count(record)).catch(() => undefined)),
      },
      signal,
    );
    await counting;
    this.#completeSince = await cluster.completeSince(topic);
  }

  async countStore(replies: AsyncIterable<Interaction>): Promise<void> {
    for await (const interaction of replies) {
      if (this.#inTopic.has(this.#idOf(interaction))) continue;
      this.#totals.inStore += 1;
      this.#count(interaction, false);
    }
  }

  /** Whether a stored reply is one that the job has to judge from the store. */
  isLeftForStore(interaction: Interaction): boolean {
    const id = this.#idOf(interaction);
    return (
      !this.#inTopic.has(id) &&
      !this.stored?.judged.has(id) &&
      !skipReason(interaction, this.policy.selection)
    );
  }

  get plan(): RescorePlan {
    const { judge, prices } = this.policy;
    const { inStore, done, toJudge, chars } = this.#totals;
    const since = this.#completeSince ?? -Infinity;
    const usage = judge.promptFor && estimateUsage(chars, toJudge);
    return {
      judge: judge.id,
      in_topic: this.#inTopic.size,
      in_store: inStore,
      already_done: done,
      to_judge: toJudge,
      missing: this.stored ? Math.max(0, this.stored.events - this.counted) : null,
      complete_since: since > this.range.from ? new Date(since).toISOString() : null,
      input_tokens: usage?.input_tokens ?? null,
      output_tokens: usage?.output_tokens ?? null,
      cost_usd: costOf(usage, prices),
    };
  }

  #count(interaction: Interaction, isPassed: boolean): void {
    const { judge, selection, redact } = this.policy;
    if (skipReason(interaction, selection)) return;
    if (isPassed || this.stored?.judged.has(this.#idOf(interaction))) this.#totals.done += 1;
    else {
      const prompt = judge.promptFor?.(exchangeOf(interaction, redact));
      this.#totals.toJudge += 1;
      if (prompt)
        this.#totals.chars +=
          prompt.system.length + prompt.user.length + JSON.stringify(prompt.schema).length;
    }
  }

  #idOf({ app, event_id }: Interaction): string {
    return reflectionId(app, event_id, this.policy.judge.id);
  }
}
