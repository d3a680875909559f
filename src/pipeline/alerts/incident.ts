import type { EndReason } from '../../contract/alert.js';
import { FAILURE_SHARE } from '../figures/metric.js';
import type { Slice } from '../figures/slice.js';
import type { History } from './history.js';

/** A drop in one app's scores under one judge. Times are whole hours since 1970. */
export interface Incident {
  metric: string;
  slice: Slice;
  /** The slices that took over its users with another model or version, and score as low. */
  successors: Slice[];
  /** The slice that the baseline is taken from. It lacks any model or version that was new. */
  baselineSlice: Slice;
  since: number;
  noticedAt: number;
  /** The two means when it was noticed. */
  means: [baseline: number, recent: number];
  end?: { at: number; reason: EndReason };
}

/** An incident's start is an estimate, so its sessions are set aside from a little earlier. */
const START_MARGIN = 6;

export const isOpenAt = ({ end }: Incident, hour: number): boolean => hour < (end?.at ?? Infinity);

/** The combinations of the incident's slice and its successors. */
export function combinationsOf({ slice, successors }: Incident, history: History): readonly number[] {
  return [...new Set([slice, ...successors].flatMap((one) => history.find(one)))];
}

/**
 * The hours in which the incident's slice is no fair baseline at `now`. For one that has ended, they are its
 * own. For an open one, they are all the hours until it was noticed, so that the slice alerts again only if it
 * falls below its new level.
 */
export function hoursSetAside(incident: Incident, now: number): { from: number; until: number } {
  if (isOpenAt(incident, now)) return { from: 0, until: incident.noticedAt };
  return { from: incident.since - START_MARGIN, until: incident.end?.at ?? now };
}

/** Scores that fall together are one incident, but a failing judge is another matter, and must not hide a fall. */
export function bearingOn(metric: string, all: readonly Incident[]): Incident[] {
  return all.filter((other) => (other.metric === FAILURE_SHARE) === (metric === FAILURE_SHARE));
}

export function noticedBefore({ metric, noticedAt }: Incident, all: readonly Incident[]): Incident[] {
  return bearingOn(metric, all).filter((other) => other.noticedAt < noticedAt);
}
