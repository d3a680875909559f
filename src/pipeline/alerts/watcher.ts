import { setImmediate as nextTurn } from 'node:timers/promises';
import { readQuery } from '../../platform/store/sql.js';
import type { Store } from '../../platform/store/store.js';
import { newestEventTime } from '../event-clock.js';
import { paneMetric } from '../figures/metric.js';
import { recordOf, sliceOf } from '../figures/slice.js';
import { judgesInBackfill } from './backfills.js';
import { detect } from './detect.js';
import { latestOf } from './ending.js';
import { Histories, type Series } from './histories.js';
import { asScore, DAY, History, HOUR_MS } from './history.js';
import { isOpenAt, type Incident } from './incident.js';
import { notWatchedAmong, type NotWatched } from './not-watched.js';
import { raise, timeOfHour } from './raise.js';
import { BASELINE_HOURS } from './window.js';
import type { AlertRow } from './wording.js';

const WEEKS_TO_CHECK = readQuery('pipeline/alerts/sql/weeks-to-check');
const FIRST_HOUR =
  "SELECT min(toUInt32OrZero(value)) AS hour FROM store_settings WHERE name = 'alerts_from_hour'";
/** The longest window and its baseline. */
const LOOK_BACK_HOURS = 2 * BASELINE_HOURS;
const EVERY_JUDGE = '';

interface Week {
  week_start: string;
  revision: number;
  refreshed_at: string;
  rebuilt: number;
  is_unchecked: boolean;
  changed_pane: number | null;
}

type Range = [from: number, until: number];

const hourOf = (time: string): number => Date.parse(time) / HOUR_MS;

/** The end of the hour that holds `time`, unless that is still to come. */
export function endOfHour(time: number): number {
  return Math.min(Math.floor(time / HOUR_MS) + 1, Math.floor(Date.now() / HOUR_MS));
}

/** Runs the detector over the hours whose panes have changed, and stores what it finds. */
export class Watcher {
  /** `dashboardUrl` is where alerts' links point. */
  constructor(
    private readonly store: Store,
    private readonly dashboardUrl: string,
    private readonly histories = new Histories(store),
  ) {}

  /**
   * Checks the hours up to `until`, which are complete. By default, everything that was sent is taken to be stored, as
   * at the end of a file. It can be repeated: an incident that has an alert is not raised again.
   */
  async check(until?: number, signal?: AbortSignal): Promise<void> {
    const { store } = this;
    const weeks = await store.rows<Week>(WEEKS_TO_CHECK);
    const clock = until ?? endOfHour(await newestEventTime(store));
    const [progress, waiting] = [await readProgress(store), await judgesInBackfill(store)];
    const resume = Math.min(
      ...[...progress].flatMap(([judge, hour]) => (waiting.includes(judge) ? [] : hour)),
    );
    const ranges = rangesToCheck(weeks, (await store.row<{ hour: number }>(FIRST_HOUR)).hour, resume);
    for (const [from, end] of ranges)
      if (from < clock) await this.#checkRange([from, Math.min(end, clock)], weeks, waiting, signal);

    const [from = Infinity] = ranges.find(([, end]) => end > clock) ?? [];
    const next = new Map([
      ...[...progress.keys()].map((judge) => [judge, Infinity] as const),
      ...waiting.map(
        (judge) => [judge, Math.min(progress.get(judge) ?? Infinity, ranges[0]?.[0] ?? Infinity)] as const,
      ),
      [EVERY_JUDGE, Math.max(from, clock)],
    ]);
    await store.insert(
      'alert_progress',
      [...next]
        .filter(([judge, hour]) => hour !== (progress.get(judge) ?? Infinity))
        .map(([judge, hour]) => ({ judge, hour: Number.isFinite(hour) ? hour : null })),
    );
    await store.insert(
      'alert_checks',
      weeks
        .filter(({ is_unchecked }) => is_unchecked)
        .map(({ week_start, revision, refreshed_at, rebuilt }) => ({
          week_start,
          revision,
          refreshed_at,
          rebuilt,
        })),
    );
  }

  /** Stores from which hour the changed panes make checks due, and leaves those to the next `check`. */
  noteChanges(): Promise<void> {
    return this.check(0);
  }

  /** What has recent traffic but cannot alert yet. */
  async notWatched(): Promise<NotWatched[]> {
    const hour = Math.floor((await newestEventTime(this.store)) / HOUR_MS) + 1;
    const weeks = await this.store.rows<Week>(WEEKS_TO_CHECK);
    return notWatchedAmong(await this.#load(weeks, [hour - 1, hour], await this.#alertsSince(hour)), hour);
  }

  /** Checks the windows that end after the range's first hour, up to its last. */
  async #checkRange(
    [from, until]: Range,
    weeks: readonly Week[],
    waiting: readonly string[],
    signal: AbortSignal | undefined,
  ): Promise<void> {
    const alerts = await this.#alertsSince(from);
    const all = await this.#load(weeks, [from, until], alerts);
    for (const series of [...all, ...withoutHistory(alerts, all)]) {
      if (waiting.includes(series.judge)) continue;
      const known = alerts.filter((alert) => covers(alert, series));
      const incidents = known.map(incidentOf);
      const otherJudges = all.flatMap(({ app, judge, history }) =>
        app === series.app && judge !== series.judge ? history : [],
      );
      for (let hour = from + 1; hour <= until; hour++) {
        detect(series.history, incidents, hour, hour, otherJudges);
        // A long replay must not keep Kafka's heartbeats waiting.
        await nextTurn(undefined, { signal });
      }
      for (const [at, incident] of incidents.entries()) {
        if (known[at] && !isOpenAt(incidentOf(known[at]), from)) continue;
        const id =
          known[at]?.alert_id ?? (await raise(this.store, series, incident, incidents, this.dashboardUrl));
        if (id !== undefined && incident.noticedAt <= until)
          await this.#storeState(id, incident, series.history, until);
      }
    }
  }

  async #storeState(alert_id: string, incident: Incident, history: History, hour: number): Promise<void> {
    const { end, metric, successors } = incident;
    if (end)
      await this.store.insert('alert_endings', [
        { alert_id, ended_at: timeOfHour(end.at), end_reason: end.reason },
      ]);
    const latest = latestOf(history, incident, hour);
    await this.store.insert('alert_states', [
      {
        alert_id,
        checked_until: timeOfHour(hour),
        successors: successors.map(recordOf),
        ...(latest && {
          current_mean: +asScore(metric, latest.mean).toFixed(6),
          current_sessions: latest.sessions,
          current_since: timeOfHour(latest.from),
        }),
      },
    ]);
  }

  /** The open alerts, and those whose sessions a check from `hour` on could meet. */
  #alertsSince(hour: number): Promise<AlertRow[]> {
    return this.store.rows(
      'SELECT * FROM alerts WHERE ifNull(toUnixTimestamp(ended_at) > {since:Int64}, true)',
      {
        since: (hour - LOOK_BACK_HOURS) * 3600,
      },
    );
  }

  /** Loads the weeks that checks of these hours need, and those around the start of each open incident. */
  #load(weeks: readonly Week[], [hour, end]: Range, alerts: readonly AlertRow[]): Promise<Series[]> {
    const ranges = [
      // Counting from the start of a week keeps the same weeks in memory from one check to the next.
      [Math.floor((hour + 3 * DAY) / (7 * DAY)) * 7 * DAY - 3 * DAY - LOOK_BACK_HOURS, end],
      ...alerts
        .filter(({ ended_at }) => ended_at === null)
        .map(({ since }) => [hourOf(since) - BASELINE_HOURS, hourOf(since) + BASELINE_HOURS]),
    ];
    // In any time zone, a week lies between a day before its date and eight days after it.
    const isNeeded = ({ week_start }: Week): boolean =>
      ranges.some(
        ([from = 0, until = 0]) => hourOf(week_start) + 8 * DAY > from && hourOf(week_start) - DAY < until,
      );
    return this.histories.load(weeks.filter(isNeeded));
  }
}

/**
 * A week's sessions can affect the checks until they have left the longest window's baseline. Those checks are due
 * from the week's first changed hour, and in any case from `resume`.
 */
function rangesToCheck(weeks: readonly Week[], firstHour: number, resume: number): Range[] {
  const ranges: Range[] = [];
  for (const { week_start, changed_pane } of weeks) {
    const changed = Math.floor((changed_pane ?? Infinity) / 4);
    const from = Math.max(firstHour, Math.min(changed, Math.max(resume, hourOf(week_start) - DAY)));
    const until = hourOf(week_start) + 8 * DAY + LOOK_BACK_HOURS;
    const last = ranges.at(-1);
    if (last && from <= last[1]) [last[0], last[1]] = [Math.min(last[0], from), until];
    else if (from < until) ranges.push([from, until]);
  }
  return ranges;
}

async function readProgress(store: Store): Promise<Map<string, number>> {
  const rows = await store.rows<{ judge: string; hour: number }>(
    'SELECT * FROM alert_progress FINAL WHERE hour IS NOT NULL',
  );
  return new Map(rows.map(({ judge, hour }) => [judge, hour]));
}

export async function everyHourIsChecked(store: Store): Promise<boolean> {
  if ((await store.rows<Week>(WEEKS_TO_CHECK)).some(({ is_unchecked }) => is_unchecked)) return false;
  return Math.min(...(await readProgress(store)).values()) >= endOfHour(await newestEventTime(store));
}

function covers({ judge, app }: AlertRow, series: Series): boolean {
  return judge === series.judge && app === series.app;
}

/** An alert whose traffic is all gone still needs a series to end in. */
function withoutHistory(alerts: readonly AlertRow[], all: readonly Series[]): Series[] {
  return alerts
    .filter((alert) => alert.ended_at === null && !all.some((series) => covers(alert, series)))
    .map(({ judge, app }) => ({ judge, app, history: new History() }));
}

function incidentOf(alert: AlertRow): Incident {
  const { ended_at, end_reason } = alert;
  const metric = paneMetric(alert);
  const baseline = asScore(metric, alert.baseline_mean);
  return {
    metric,
    slice: sliceOf(alert.slice),
    successors: alert.successors.map(sliceOf),
    baselineSlice: sliceOf(alert.baseline_slice),
    since: Math.floor(hourOf(alert.since)),
    noticedAt: Math.ceil(hourOf(alert.noticed_at)),
    means: [
      baseline,
      Math.min(asScore(metric, alert.recent_mean), baseline - Math.abs(alert.like_for_like ?? 0)),
    ],
    ...(ended_at !== null &&
      end_reason !== null && { end: { at: Math.ceil(hourOf(ended_at)), reason: end_reason } }),
  };
}
