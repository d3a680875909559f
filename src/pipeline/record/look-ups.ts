import { z } from 'zod';
import type { Interaction } from '../../contract/interaction.js';
import { resultSchema, type Result } from '../../contract/result.js';
import { asJsonLists, readQuery } from '../../platform/store/sql.js';
import type { Store } from '../../platform/store/store.js';
import { COMPARED_CHARS, type StoredReply } from '../ingest/files/conversations.js';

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

/** The stored replies of these sessions. Each session is named by the JSON of its app and its id. */
export async function repliesOfSessions(
  store: Store,
  names: readonly string[],
): Promise<Map<string, StoredReply[]>> {
  const found = new Map<string, StoredReply[]>(names.map((name) => [name, []]));
  for (const sessions of asJsonLists(names)) {
    const rows = await store.rows<
      Record<'app' | 'session' | 'event_id' | 'first', string> &
        Record<'request' | 'reply', string | null> & { defaulted: boolean }
    >(readQuery('pipeline/record/session-replies'), { sessions, chars: COMPARED_CHARS });
    for (const { app, session, event_id, first, defaulted, request, reply } of rows)
      found.get(JSON.stringify([app, session]))?.push({
        event_id,
        occurred_at: first,
        occurred_at_defaulted: defaulted,
        input_text: request,
        output_text: reply,
      });
  }
  return found;
}
