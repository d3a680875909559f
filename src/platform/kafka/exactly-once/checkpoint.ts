import { FatalError } from '../../runtime/errors.js';
import type { CommittedOffset } from '../driver/requests.js';

/** The broker's default `offset.metadata.max.bytes`. */
export const MAX_METADATA_CHARS = 4096;
const VERSION = 1;
const FORMAT = /^afterthought(\d+):(.*)$/;
const RADIX = 36;
/** Room for the prefix, the version and two 53-bit offsets. */
const HEADER_CHARS = 48;

/** Every offset below `next` has been processed, except those in `unfinished` (in ascending order). */
export interface Checkpoint {
  next: number;
  unfinished: readonly number[];
  /** What a handler that remembers earlier records needs to rebuild its memory. It has no colon. */
  state?: string;
}

export function checkpointAt(offset: number): Checkpoint {
  return { next: offset, unfinished: [] };
}

export function resumeOffset({ next, unfinished }: Checkpoint): number {
  return unfinished[0] ?? next;
}

/**
 * The metadata is `afterthought1:<offset>:<gap>,<gap>…` in base 36. Each gap is the distance from one
 * unfinished offset to the following one. The last gap ends at `next`. A state follows after another colon.
 */
export function encodeCheckpoint(checkpoint: Checkpoint): { offset: number; metadata: string } {
  const offset = resumeOffset(checkpoint);
  const { unfinished, next, state } = checkpoint;
  const gaps = unfinished.map((from, at) => ((unfinished[at + 1] ?? next) - from).toString(RADIX));
  return {
    offset,
    metadata: `afterthought${VERSION}:${offset.toString(RADIX)}:${gaps.join(',')}${state ? `:${state}` : ''}`,
  };
}

/**
 * If the metadata is missing or belongs to another offset, as after a manual reset, only the offset counts.
 */
export function decodeCheckpoint({ offset, metadata }: CommittedOffset): Checkpoint {
  const [, version, body] = FORMAT.exec(metadata ?? '') ?? [];
  if (version === undefined || body === undefined) return checkpointAt(offset);
  if (Number(version) > VERSION) {
    throw new FatalError(
      `The group's checkpoint has format ${version}, from a newer Afterthought. Upgrade this one.`,
    );
  }
  const [writtenFor = '', gaps = '', state] = body.split(':');
  if (parseInt(writtenFor, RADIX) !== offset || !/^([\da-z]+(,[\da-z]+)*)?$/.test(gaps))
    return checkpointAt(offset);
  const unfinished: number[] = [];
  let next = offset;
  for (const gap of gaps.split(',').filter(Boolean)) {
    unfinished.push(next);
    next += parseInt(gap, RADIX);
  }
  return { next, unfinished, ...(state && { state }) };
}

export function sameCheckpoint(a: Checkpoint, b: Checkpoint): boolean {
  return (
    a.next === b.next &&
    a.unfinished.length === b.unfinished.length &&
    a.unfinished.every((offset, at) => offset === b.unfinished[at])
  );
}

/** Whether any `count` unfinished offsets within `span` of `next` are sure to fit in the metadata. */
export function fitsMetadata(count: number, span: number): boolean {
  // The gaps add up to the span, and the worst case for their total length is when they are all equal.
  const digitsEach = 1 + Math.log(Math.max(1, span / count)) / Math.log(RADIX);
  return HEADER_CHARS + count * (digitsEach + 1) <= MAX_METADATA_CHARS;
}
