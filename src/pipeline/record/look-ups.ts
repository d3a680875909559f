import { z } from 'zod';
import type { Interaction } from '../../contract/interaction.js';
import { resultSchema, type Result } from '../../contract/result.js';
import { asJsonLists, readQuery } from '../../platform/store/sql.js';
import type { Store } from '../../platform/store/store.js';
import type { StoredReply } from '../ingest/files/conversations.js';

export const storedReflectionSchema = resultSchema.extend({ week_start: z.iso.date() });
export type StoredReflection = z.infer<typeof storedReflectionSchema>;

export type StoredRow = Omit<StoredReflection, 'context'> & { context: string | null };

interface JudgeTotals {
  judge: string;
  completed: number;
  failed: number;
  skipped: number;
  last_reflected_at: string;
}

/** Finds reflections, oldest first. An event id has one for each judge and each app that uses the id. */
export async function findReflections(
  store: Store,
  by: { eventId?: string; taskId?: string; app?: string; judge?: string },
  page: { limit: number; offset: number } = { limit: 1000, offset: 0 },
): Promise<StoredReflection[]> {
  const conditions = [
    by.eventId === undefined ? '1' : 'event_id = {eventId:String}',
    by.taskId === undefined ? '1' : 'task_id = {taskId:String}',
    by.app === undefined ? '1' : 'app = {app:String}',
    by.judge === undefined ? '1' : 'judge = {judge:String}',
  ];
  const rows = await store.rows<StoredRow>(
    `SELECT * FROM reflections WHERE ${conditions.join(' AND ')}
     ORDER BY occurred_at, reflected_at, app, event_id, judge LIMIT {limit:UInt32} OFFSET {offset:UInt32}`,
    { eventId: by.eventId ?? '', taskId: by.taskId ?? '', app: by.app ?? '', judge: by.judge ?? '', ...page },
  );
  return rows.map(reflectionOf);
}

/** The newest replies that still have their text, oldest first. */
export async function latestReplies(store: Store, limit: number, app = ''): Promise<Interaction[]> {
  return (await store.rows<StoredRow>(readQuery('pipeline/record/latest-replies'), { limit, app })).map(
    interactionOf,
  );
}

/** Each event of a range that still has its text, once. Rows that are stored after `storedBy` are left out. */
export async function* storedReplies(
  store: Store,
  range: { from: number; until: number; storedBy: number },
): AsyncGenerator<Interaction> {
  for (let after = { day: '1970-01-01', app: '', event_id: '' }; ;) {
    const rows = await store.rows<StoredRow>(readQuery('pipeline/record/replies-after'), {
      ...range,
      ...after,
    });
    yield* rows.map(interactionOf);
    const last = rows.at(-1);
    if (!last) return;
    after = { day: last.occurred_at.slice(0, 10), app: last.app, event_id: last.event_id };
  }
}

function interactionOf(stored: StoredRow): Interaction {
  const row = reflectionOf(stored);
  return {
    ...row,
    input_text: row.input_text ?? '',
    output_text: row.output_text ?? '',
    stored: { truncated: row.truncated, leakedSecret: row.concerns.includes('leaked_secret') },
  };
}

export function reflectionOf(row: StoredRow): StoredReflection {
  return {
    ...row,
    context: JSON.parse(row.context ?? 'null') as Result['context'],
    // A ClickHouse tuple cannot be null, so a missing one comes back as a tuple of nulls.
    ...(row.self_assessment?.attempted == null && { self_assessment: null, memory: null }),
  };
}

export function totalsByJudge(store: Store, { app = '', judge = '' } = {}): Promise<JudgeTotals[]> {
  return store.rows(readQuery('pipeline/record/totals-by-judge'), { app, judge });
}

/** The stored replies that each name stands for. */
export async function findReplies(
  store: Store,
  kind: string,
  all: readonly string[],
): Promise<Map<string, StoredReply[]>> {
  const found = new Map<string, StoredReply[]>(all.map((name) => [name, []]));
  for (const names of asJsonLists(all)) {
    const rows = await store.rows<
      Record<'name' | 'event_id' | 'first', string> & { defaulted: boolean; exchange: string | null }
    >(readQuery('pipeline/record/session-replies'), { names, kind });
    for (const { name, first, defaulted, ...rest } of rows)
      found.get(name)?.push({ ...rest, occurred_at: first, occurred_at_defaulted: defaulted });
  }
  return found;
}
