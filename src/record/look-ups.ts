import type { Result } from '../contract/result.js';
import { readQuery } from '../store/sql.js';
import type { Store } from '../store/store.js';

export type StoredReflection = Result & { week_start: string };

export type StoredRow = Omit<StoredReflection, 'context'> & { context: string | null };

export interface JudgeTotals {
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
export async function latestReplies(store: Store, limit: number, app = ''): Promise<StoredReflection[]> {
  return (await store.rows<StoredRow>(readQuery('record/latest-replies'), { limit, app })).map(reflectionOf);
}

export function reflectionOf(row: StoredRow): StoredReflection {
  return {
    ...row,
    context: JSON.parse(row.context ?? 'null') as Result['context'],
    // A ClickHouse tuple cannot be null, so a missing one comes back as a tuple of nulls.
    ...(row.self_assessment?.attempted == null && { self_assessment: null, memory: null }),
  };
}

export function totalsByJudge(store: Store): Promise<JudgeTotals[]> {
  return store.rows(readQuery('record/totals-by-judge'));
}
