/** Each is well above what real traffic brings. They bound the time and memory that one event can take. */
export const LIMITS = { bytes: 8 * 1024 * 1024, depth: 100, containers: 200_000, turns: 10_000 };

/** Why an event cannot be taken. The message names the field or cause, and never quotes the conversation. */
export class InvalidEvent extends Error {
  constructor(
    message: string,
    readonly reason: 'invalid' | 'too_large' = 'invalid',
  ) {
    super(message);
  }
}
