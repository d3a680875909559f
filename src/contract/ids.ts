// These ids are stored and published, so the way they are computed must never change.
import { hash } from 'node:crypto';

export function shortHash(parts: unknown[]): string {
  return hash('sha256', JSON.stringify(parts)).slice(0, 32);
}

export function reflectionId(app: string, eventId: string, judge: string): string {
  return shortHash([app, eventId, judge]);
}

/** The key of a record on the erasures topic. */
export function userHash(userId: string): string {
  return hash('sha256', userId);
}

/** Stands for an event of a forgotten user. `app` is empty for feedback that names none. */
export function eventHash(app: string, eventId: string): string {
  return shortHash([app, eventId]);
}

/** Feedback may leave out the app, so an event has a second hash without it. */
export function eventHashes({ app, event_id }: { app: string; event_id: string }): string[] {
  return [eventHash(app, event_id), eventHash('', event_id)];
}
