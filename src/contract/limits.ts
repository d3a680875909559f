/** These limits bound the time and memory that one event can take. Real traffic stays well below them. */
export const LIMITS = { bytes: 8 * 1024 * 1024, depth: 100, containers: 200_000, turns: 10_000 };

/** Thrown for an event that is rejected. The message names the field or cause, but never quotes the text. */
export class InvalidEvent extends Error {
  constructor(
    message: string,
    readonly reason: 'invalid' | 'too_large' = 'invalid',
  ) {
    super(message);
  }
}
