/** Truncates to at most `max` UTF-16 code units, without splitting a surrogate pair. */
export function clipEnd(text: string, max: number): string {
  return text.length <= max ? text : text.slice(0, max).replace(/[\ud800-\udbff]$/, '');
}

const OMISSION = '\n[… middle left out for length …]\n';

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

/** Characters charged to each document or tool call for its tags, and the least text that is worth showing. */
const ITEM_OVERHEAD = 64;
const MIN_ITEM_CHARS = 200;

/**
 * Fits the items into `max` units. Short texts stay whole, and the long ones share the rest equally. If there are
 * too many for that, the last items are left out. Returns `items` itself when nothing is cut.
 */
export function clipItems<Item extends object>(items: readonly Item[], max: number): readonly Item[] {
  const textsOf = (item: Item): string[] => Object.values(item).filter((value) => typeof value === 'string');
  const sizeOf = (item: Item, each: number): number =>
    textsOf(item).reduce((sum, text) => sum + Math.min(each, text.length), ITEM_OVERHEAD);
  if (items.reduce((sum, item) => sum + sizeOf(item, Infinity), 0) <= max) return items;

  let used = 0;
  const kept = items.filter((item) => (used += sizeOf(item, MIN_ITEM_CHARS)) <= max);
  const lengths = kept
    .flatMap(textsOf)
    .map(({ length }) => length)
    .sort((a, b) => b - a);
  let room = max - kept.length * ITEM_OVERHEAD;
  while (lengths.length > 0 && (lengths.at(-1) ?? 0) <= room / lengths.length) room -= lengths.pop() ?? 0;
  const each = Math.floor(room / lengths.length);
  const clipped = ([name, value]: [string, unknown]): [string, unknown] => [
    name,
    typeof value === 'string' && lengths.length > 0 ? clipMiddle(value, each) : value,
  ];
  return kept.map((item) => Object.fromEntries(Object.entries(item).map(clipped)) as Item);
}
