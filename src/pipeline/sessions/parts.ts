// Divides the replies of one session id into the parts that each get a verdict. Without a limit on a part, a user who
// comes back would erase an old failure, and make the present look worse.
import { DAY_MS } from '../../contract/week.js';

export const MAX_REPLIES = 200;
export const MAX_LENGTH_MS = DAY_MS;

export interface Part<Stored, Reply> {
  /** The verdict that the part already has. */
  stored?: Stored;
  /** The waiting replies that belong to it, also those that its verdict has seen. */
  waiting: Reply[];
  /** The ids of all its replies. */
  ids: Set<string>;
  /** The times of its first and its last reply, in epoch milliseconds. */
  start: number;
  end: number;
}

/** The parts that have waiting replies, earliest first. The replies are in order. One that a verdict has seen stays with it. */
export function partsOf<
  Stored extends { started_at: string; ended_at: string; event_ids: string[] },
  Reply extends { event_id: string; occurred_at: string },
>(verdicts: readonly Stored[], replies: readonly Reply[]): Part<Stored, Reply>[] {
  const parts = verdicts.map((stored): Part<Stored, Reply> => {
    const [start, end] = [Date.parse(stored.started_at), Date.parse(stored.ended_at)];
    return { stored, waiting: [], ids: new Set(stored.event_ids), start, end };
  });
  for (const reply of replies) {
    const time = Date.parse(reply.occurred_at);
    const hasRoom = (part?: Part<Stored, Reply>): boolean =>
      part !== undefined &&
      part.ids.size < MAX_REPLIES &&
      Math.max(part.end, time) - Math.min(part.start, time) <= MAX_LENGTH_MS;
    parts.sort((a, b) => a.start - b.start);
    const neighbours = [
      parts.findLast(({ start }) => start <= time),
      parts.find(({ start }) => start > time),
    ];
    let part = parts.find(({ ids }) => ids.has(reply.event_id)) ?? neighbours.find(hasRoom);
    if (!part) parts.push((part = { waiting: [], ids: new Set(), start: time, end: time }));
    part.waiting.push(reply);
    part.ids.add(reply.event_id);
    [part.start, part.end] = [Math.min(part.start, time), Math.max(part.end, time)];
  }
  return parts.filter(({ waiting }) => waiting.length > 0).sort((a, b) => a.start - b.start);
}
