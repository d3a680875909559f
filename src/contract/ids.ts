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

/** What some feedback is about: an event, or else a whole session. */
export type About = { event_id?: string | null; session_id?: string | null };

/** Stands for an event or a session, as that of a forgotten user. `app` is empty for feedback that names none. */
export function feedbackHash(app: string, { event_id, session_id }: About): string {
  return event_id == null ? shortHash([app, session_id, 'session']) : shortHash([app, event_id]);
}

/** Feedback may leave out the app, so what it is about has a second hash without it. */
export function feedbackHashes(about: About & { app: string }): string[] {
  return [feedbackHash(about.app, about), feedbackHash('', about)];
}

/** The hashes of an event, and of its session. */
export function eventHashes({ app, event_id, session_id }: About & { app: string }): string[] {
  return [
    ...feedbackHashes({ app, event_id }),
    ...(session_id == null ? [] : feedbackHashes({ app, session_id })),
  ];
}
