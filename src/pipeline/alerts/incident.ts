import type { Slice } from '../figures/slice.js';

/** A drop in one app's scores under one judge. Times are whole hours since 1970. */
export interface Incident {
  metric: string;
  slice: Slice;
  /** The slice that the baseline is taken from. It lacks any model or version that was new. */
  baselineSlice: Slice;
  since: number;
  noticedAt: number;
  recoveredAt?: number;
}

/** An incident's start is an estimate, so its sessions are set aside from a little earlier. */
const START_MARGIN = 6;

export const isOpenAt = ({ recoveredAt = Infinity }: Incident, hour: number): boolean => hour < recoveredAt;

/**
 * The hours in which the incident's slice is no fair baseline at `now`. For one that has recovered, they are its
 * own. For an open one, they are all the hours until it was noticed, so that the slice alerts again only if it
 * falls below its new level.
 */
export function hoursSetAside(incident: Incident, now: number): { from: number; until: number } {
  if (isOpenAt(incident, now)) return { from: 0, until: incident.noticedAt };
  return { from: incident.since - START_MARGIN, until: incident.recoveredAt ?? now };
}

export function noticedBefore({ noticedAt }: Incident, all: readonly Incident[]): Incident[] {
  return all.filter((other) => other.noticedAt < noticedAt);
}
