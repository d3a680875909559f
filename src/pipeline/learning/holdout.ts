import { hash } from 'node:crypto';

/** Whether a session goes without a lesson. It is the same every time, and independent from lesson to lesson. */
export function isWithheld(insightId: string, session: string, share: number): boolean {
  return parseInt(hash('sha256', `${insightId} ${session}`).slice(0, 12), 16) / 2 ** 48 < share;
}
