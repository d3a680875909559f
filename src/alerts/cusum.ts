export const MIN_BASELINE_SESSIONS = 1000;
const BASELINE_WEEKS = 4;

/** Tuned for a drop of 0.05 at a standard deviation of 0.2. The allowance is half that drop. */
const REFERENCE_DEVIATION = 0.2;
const ALLOWANCE = 0.125;
const THRESHOLD = 55;
/** However steady a series is, a handful of bad sessions is no regression. */
const MIN_THRESHOLD = 5;

/** The sessions that began at about one time (epoch seconds), each counted once by its mean score. */
export type Step = readonly [time: number, sessions: number, sum: number, sumOfSquares: number];

export interface Drop {
  /** When the decline began, and when it became sure. */
  since: number;
  noticedAt: number;
  baselineFrom: number;
  baseline: Level;
  recent: Level;
}

interface Level {
  sessions: number;
  mean: number;
  deviation: number;
}

/**
 * A one-sided CUSUM over a series' weeks, oldest first, each against the weeks before it. A decline that is
 * under way at a week's end carries over, and stays out of the baseline, so it is found whenever it begins.
 */
export function findDrop(weeks: readonly (readonly Step[])[]): Drop | undefined {
  const settled: Step[][] = [];
  let decline: Step[] = [];
  let shortfall = 0;
  for (const steps of weeks) {
    const earlier = baselineOf(settled);
    const baseline = levelOf(earlier);
    if (baseline.sessions < MIN_BASELINE_SESSIONS) {
      settled.push([...steps]);
      continue;
    }
    const scale = Math.max(REFERENCE_DEVIATION, baseline.deviation);
    const threshold = Math.max(MIN_THRESHOLD, (THRESHOLD * baseline.deviation ** 2) / scale);
    const ordinary: Step[] = [];
    for (const step of steps) {
      const [time, sessions, sum] = step;
      decline.push(step);
      shortfall = Math.max(0, shortfall + sessions * (baseline.mean - ALLOWANCE * scale) - sum);
      if (shortfall > threshold) {
        return {
          since: decline[0]?.[0] ?? time,
          noticedAt: time,
          baselineFrom: earlier[0]?.[0] ?? time,
          baseline,
          recent: levelOf(decline),
        };
      }
      if (shortfall > 0) continue;
      for (const past of decline) ordinary.push(past);
      decline = [];
    }
    settled.push(ordinary);
  }
  return undefined;
}

/** The latest few weeks, and more if it takes more to reach the minimum. */
function baselineOf(weeks: readonly Step[][]): Step[] {
  for (let count = BASELINE_WEEKS; ; count++) {
    const steps = weeks.slice(-count).flat(1);
    if (count >= weeks.length || levelOf(steps).sessions >= MIN_BASELINE_SESSIONS) return steps;
  }
}

function levelOf(steps: readonly Step[]): Level {
  const total = (at: 1 | 2 | 3): number => steps.reduce((sum, step) => sum + step[at], 0);
  const [sessions, mean] = [total(1), total(2) / total(1)];
  return { sessions, mean, deviation: Math.sqrt(Math.max(0, total(3) / sessions - mean ** 2)) };
}
