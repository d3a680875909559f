import { setImmediate as nextTurn } from 'node:timers/promises';
import { readQuery } from '../../platform/store/sql.js';
import type { Store } from '../../platform/store/store.js';
import { paneMetric } from '../figures/compare.js';
import { sliceOf } from '../figures/slice.js';
import type { AlertRow } from './alerts.js';
import { detect } from './detect.js';
import { Histories, type Series } from './histories.js';
import { DAY, History, HOUR_MS } from './history.js';
import type { Incident } from './incident.js';
import { notWatchedAmong, type NotWatched } from './not-watched.js';
import { raise, timeOfHour } from './raise.js';
import { BASELINE_HOURS } from './window.js';

const WEEKS_TO_CHECK = readQuery('pipeline/alerts/sql/weeks-to-check');
const FIRST_HOUR =
  "SELECT min(toUInt32OrZero(value)) AS hour FROM store_settings WHERE name = 'alerts_from_hour'";
/** The longest window and its baseline. */
const LOOK_BACK_HOURS = 2 * BASELINE_HOURS;

interface Week {
  week_start: string;
  revision: number;
  refreshed_at: string;
  is_unchecked: boolean;
  changed_pane: number | null;
}

type Range = [from: number, until: number];

const hourOf = (time: string): number => Date.parse(time) / HOUR_MS;
/** Hours up to and including the present one. An event that is dated in the future must not move the clock. */
const endOfThisHour = (): number => Math.floor(Date.now() / HOUR_MS) + 1;

/** Runs the detector over the hours whose panes have changed, and stores what it finds. */
export class Watcher {
  readonly #histories: Histories;

  /** `dashboardUrl` is where alerts' links point. */
  constructor(
    private readonly store: Store,
    private readonly dashboardUrl: string,
  ) {
    this.#histories = new Histories(store);
  }

  /** It can be repeated: an incident that has an alert is not raised again. */
  async check(signal?: AbortSignal): Promise<void> {
    const weeks = await this.store.rows<Week>(WEEKS_TO_CHECK);
    const changed = weeks.filter(({ changed_pane }) => changed_pane !== null);
    const firstHour = changed.length > 0 ? (await this.store.row<{ hour: number }>(FIRST_HOUR)).hour : 0;
    for (const range of rangesToCheck(changed, firstHour))
      await this.#checkRange(range, firstHour, weeks, signal);
    await this.store.insert(
      'alert_checks',
      weeks
        .filter(({ is_unchecked }) => is_unchecked)
        .map(({ week_start, revision, refreshed_at }) => ({ week_start, revision, refreshed_at })),
    );
  }

  /** What has recent traffic but cannot alert yet. */
  async notWatched(): Promise<NotWatched[]> {
    const weeks = (await this.store.rows<Week>(WEEKS_TO_CHECK)).filter(
      ({ week_start }) => hourOf(week_start) < endOfThisHour() + DAY,
    );
    const latest = hourOf(weeks.at(-1)?.week_start ?? '2000-01-01');
    const all = await this.#load(weeks, [latest, endOfThisHour()], await this.#alertsSince(latest));
    return notWatchedAmong(all, clockOf(all, endOfThisHour()));
  }

  async #checkRange(
    [changedHour, end]: Range,
    firstHour: number,
    weeks: readonly Week[],
    signal: AbortSignal | undefined,
  ): Promise<void> {
    const alerts = await this.#alertsSince(changedHour);
    const all = await this.#load(weeks, [changedHour, end], alerts);
    // The hours without traffic before the change have not been checked yet either.
    const previous = clockOf(all, changedHour);
    const from = Math.max(firstHour, Number.isFinite(previous) ? previous : changedHour) + 1;
    const until = clockOf(all, end);

    const recoveries = [];
    for (const series of [...all, ...withoutHistory(alerts, all)]) {
      const known = alerts.filter((alert) => covers(alert, series));
      const incidents = known.map(incidentOf);
      for (let hour = from; hour <= until; hour++) {
        detect(series.history, incidents, hour, hour);
        // A long replay must not keep Kafka's heartbeats waiting.
        await nextTurn(undefined, { signal });
      }
      for (const [at, incident] of incidents.entries()) {
        const alert = known[at] ?? (await raise(this.store, series, incident, incidents, this.dashboardUrl));
        if (alert?.recovered_at === null && incident.recoveredAt !== undefined)
          recoveries.push({ alert_id: alert.alert_id, recovered_at: timeOfHour(incident.recoveredAt) });
      }
    }
    await this.store.insert('alert_recoveries', recoveries);
  }

  /** The open alerts, and those whose sessions a check from `hour` on could meet. */
  #alertsSince(hour: number): Promise<AlertRow[]> {
    return this.store.rows(
      'SELECT * FROM alerts WHERE ifNull(toUnixTimestamp(recovered_at) > {since:Int64}, true)',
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
        .filter(({ recovered_at }) => recovered_at === null)
        .map(({ since }) => [hourOf(since) - BASELINE_HOURS, hourOf(since) + BASELINE_HOURS]),
    ];
    // In any time zone, a week lies between a day before its date and eight days after it.
    const isNeeded = ({ week_start }: Week): boolean =>
      ranges.some(
        ([from = 0, until = 0]) => hourOf(week_start) + 8 * DAY > from && hourOf(week_start) - DAY < until,
      );
    return this.#histories.load(weeks.filter(isNeeded));
  }
}

/** A change can affect the checks from its own hour until it has left the longest window's baseline. */
function rangesToCheck(changed: readonly Week[], firstHour: number): Range[] {
  const ranges: Range[] = [];
  for (const { week_start, changed_pane } of changed) {
    const from = Math.max(firstHour, Math.floor((changed_pane ?? 0) / 4));
    const until = Math.min(endOfThisHour(), hourOf(week_start) + 8 * DAY + LOOK_BACK_HOURS);
    const last = ranges.at(-1);
    if (last && from <= last[1]) last[1] = until;
    else if (from < until) ranges.push([from, until]);
  }
  return ranges;
}

export async function everyWeekIsChecked(store: Store): Promise<boolean> {
  return !(await store.rows<Week>(WEEKS_TO_CHECK)).some(({ is_unchecked }) => is_unchecked);
}

/** The end of the last hour before `limit` that had traffic in any app. It stands in for the present. */
function clockOf(all: readonly Series[], limit: number): number {
  return all.reduce((latest, { history }) => Math.max(latest, history.lastHourBefore(limit) + 1), -Infinity);
}

function covers({ judge, app }: AlertRow, series: Series): boolean {
  return judge === series.judge && app === series.app;
}

/** An alert whose traffic is all gone still needs a series to recover in. */
function withoutHistory(alerts: readonly AlertRow[], all: readonly Series[]): Series[] {
  return alerts
    .filter((alert) => alert.recovered_at === null && !all.some((series) => covers(alert, series)))
    .map(({ judge, app }) => ({ judge, app, history: new History() }));
}

function incidentOf({ metric, slice, baseline_slice, since, noticed_at, recovered_at }: AlertRow): Incident {
  return {
    metric: paneMetric(metric),
    slice: sliceOf(slice),
    baselineSlice: sliceOf(baseline_slice),
    since: Math.floor(hourOf(since)),
    noticedAt: Math.ceil(hourOf(noticed_at)),
    ...(recovered_at !== null && { recoveredAt: Math.ceil(hourOf(recovered_at)) }),
  };
}
