// These ids are stored and published, so the way they are computed must never change.
import { createHash } from 'node:crypto';

export function shortHash(parts: unknown[]): string {
  return createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, 32);
}

export function reflectionId(app: string, eventId: string, judge: string): string {
  return shortHash([app, eventId, judge]);
}

/** The key of a record on the erasures topic. */
export function userHash(userId: string): string {
  return createHash('sha256').update(userId).digest('hex');
}
