// When an app's subjects are discovered, and from which sessions.

/** Discovery looks at an app's latest nine weeks, which is as far back as the detector's baselines reach. */
export const WEEKS = 9;
export const FIRST_DISCOVERY_AT = 300;
/** The sample holds the latest sessions, so that a new subject shows early, and a random draw from the rest. */
export const SAMPLE = { latest: 500, most: 2000 };
/** The share of `other` is taken over the latest day, or over this many sessions if that is more. */
export const LATEST_SESSIONS = 200;
export const MIN_NEW_SESSIONS = 100;
const MAX_OTHER_SHARE = 0.1;

export interface SinceDiscovery {
  /** How many sessions the last discovery sampled. */
  sampled: number;
  /** How many sessions have been given a subject since, and the share of `other` among the latest of them. */
  sessions: number;
  other_share: number;
  /** Whether one of them is from a later week. */
  is_later_week: boolean;
}

export function isDue({ sampled, sessions, other_share, is_later_week }: SinceDiscovery): boolean {
  const hasDoubled = sampled < SAMPLE.most && sessions >= sampled;
  return sessions >= MIN_NEW_SESSIONS && (is_later_week || hasDoubled || other_share > MAX_OTHER_SHARE);
}

/** The factor by which a subject's share of sessions must have grown. A new one has some earlier sessions that resemble it. */
const GROWTH = { new: 4, growing: 1.5 };
const MAX_SHARE_BEFORE_NEW = 0.025;

/** Compares a subject's share of sessions with its earlier one. A rise of under three standard errors is no trend. */
export function trendOf(
  now: { sessions: number; all: number },
  before: { sessions: number; all: number },
): 'new' | 'growing' | null {
  const [share, earlier] = [now.sessions / now.all, before.sessions / before.all];
  const pooled = (now.sessions + before.sessions) / (now.all + before.all);
  if (!(share - earlier > 3 * Math.sqrt(pooled * (1 - pooled) * (1 / now.all + 1 / before.all)))) return null;
  if (share >= GROWTH.new * earlier && earlier < MAX_SHARE_BEFORE_NEW) return 'new';
  return share >= GROWTH.growing * earlier ? 'growing' : null;
}
