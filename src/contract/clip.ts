/** Truncates to at most `max` UTF-16 code units, without splitting a surrogate pair. */
export function clipEnd(text: string, max: number): string {
  return text.length <= max ? text : text.slice(0, max).replace(/[\ud800-\udbff]$/, '');
}

export const OMISSION = '\n[… middle left out for length …]\n';

/** Truncates to `max` code units by removing the middle, since a judge needs a reply's start and end. */
export function clipMiddle(text: string, max: number): string {
  if (text.length <= max) return text;
  const half = Math.floor((max - OMISSION.length) / 2);
  if (half <= 0) return clipEnd(text, max);
  return clipEnd(text, half) + OMISSION + text.slice(-half).replace(/^[\udc00-\udfff]/, '');
}

/** Characters charged to each turn for its role and tags. This also limits the number of empty turns. */
const TURN_OVERHEAD = 32;
const MAX_ROLE_CHARS = 32;

/** The latest turns that fit in `max` units. Returns `turns` itself when nothing is cut. */
export function clipHistory<T extends readonly { role: string; content: string }[]>(
  turns: T,
  max: number,
): T | { role: string; content: string }[] {
  const size = turns.reduce((sum, turn) => sum + turn.role.length + turn.content.length + TURN_OVERHEAD, 0);
  if (size <= max) return turns;
  const kept = [];
  let room = max;
  for (const turn of turns.toReversed()) {
    room -= TURN_OVERHEAD + MAX_ROLE_CHARS;
    if (room < 2 * OMISSION.length) break;
    // No turn takes more than half, so one huge tool result does not push out the rest.
    const content = clipMiddle(turn.content, Math.min(room, Math.floor(max / 2)));
    kept.push({ role: clipEnd(turn.role, MAX_ROLE_CHARS), content });
    room -= content.length;
  }
  return kept.reverse();
}
