import { setImmediate as nextTurn } from 'node:timers/promises';
import { paneMetric } from '../figures/compare.js';
import { sliceOf } from '../figures/slice.js';
import { readQuery } from '../store/sql.js';
import type { Store } from '../store/store.js';
import type { AlertRow } from './alerts.js';
import { detect } from './detect.js';
import { Histories, type Series } from './histories.js';
import { DAY, History, HOUR_MS } from './history.js';
import type { Incident } from './incident.js';
import { notWatchedAmong, type NotWatched } from './not-watched.js';
import { raise, timeOfHour } from './raise.js';
import { BASELINE_HOURS } from './window.js';

const WEEKS_TO_CHECK = readQuery('alerts/sql/weeks-to-check');
/** The longest window and its baseline. */
const LOOK_BACK_HOURS = 2 * BASELINE_HOURS;

interface Week {
  week_start: string;
  revision: number;
  refreshed_at: string;
  is_unchecked: boolean;
  changed_pane: number | null;
}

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
    const changedHour = Math.min(
      ...weeks.map(({ changed_pane }) => Math.floor((changed_pane ?? Infinity) / 4)),
    );
    if (changedHour < endOfThisHour()) await this.#checkFrom(changedHour, weeks, signal);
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
    const all = await this.#load(weeks, latest, await this.#alertsSince(latest));
    return notWatchedAmong(all, clockOf(all, endOfThisHour()));
  }

  async #checkFrom(
    changedHour: number,
    weeks: readonly Week[],
    signal: AbortSignal | undefined,
  ): Promise<void> {
    const alerts = await this.#alertsSince(changedHour);
    const all = await this.#load(weeks, changedHour, alerts);
    // The hours without traffic before the change have not been checked yet either.
    const previous = clockOf(all, changedHour);
    const [from, until] = [
      (Number.isFinite(previous) ? previous : changedHour) + 1,
      clockOf(all, endOfThisHour()),
    ];

    /** Each open alert's hour of recovery in every app that it covers. An earlier release's may cover several. */
    const recoveries = new Map<AlertRow, number[]>();
    for (const series of [...all, ...withoutHistory(alerts, all)]) {
      const known = alerts.filter((alert) => covers(alert, series));
      const incidents = known.map(incidentOf);
      for (let hour = from; hour <= until; hour++) {
        detect(series.history, incidents, hour, hour);
        // A long replay must not keep Kafka's heartbeats waiting.
        await nextTurn(undefined, { signal });
      }
      for (const [at, incident] of incidents.entries()) {
        const alert = known[at] ?? (await raise(this.store, series, incident, this.dashboardUrl));
        if (alert?.recovered_at === null)
          recoveries.set(alert, [...(recoveries.get(alert) ?? []), incident.recoveredAt ?? Infinity]);
      }
    }
    await this.store.insert(
      'alert_recoveries',
      [...recoveries]
        .filter(([, hours]) => hours.every(Number.isFinite))
        .map(([{ alert_id }, hours]) => ({ alert_id, recovered_at: timeOfHour(Math.max(...hours)) })),
    );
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

  /** Loads the weeks that checks from `hour` on need, and those around the start of each open incident. */
  #load(weeks: readonly Week[], hour: number, alerts: readonly AlertRow[]): Promise<Series[]> {
    const ranges = [
      // Counting from the start of a week keeps the same weeks in memory from one check to the next.
      [Math.floor((hour + 3 * DAY) / (7 * DAY)) * 7 * DAY - 3 * DAY - LOOK_BACK_HOURS, endOfThisHour()],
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

export async function everyWeekIsChecked(store: Store): Promise<boolean> {
  return !(await store.rows<Week>(WEEKS_TO_CHECK)).some(({ is_unchecked }) => is_unchecked);
}

/** The end of the last hour before `limit` that had traffic in any app. It stands in for the present. */
function clockOf(all: readonly Series[], limit: number): number {
  return all.reduce((latest, { history }) => Math.max(latest, history.lastHourBefore(limit) + 1), -Infinity);
}

function covers({ judge, app, slice }: AlertRow, series: Series): boolean {
  if (judge !== series.judge) return false;
  return app === null
    ? series.app === '' || series.history.find(sliceOf(slice)) !== undefined
    : app === series.app;
}

/** An alert whose traffic is all gone still needs a series to recover in. */
function withoutHistory(alerts: readonly AlertRow[], all: readonly Series[]): Series[] {
  return alerts
    .filter((alert) => alert.recovered_at === null && !all.some((series) => covers(alert, series)))
    .map(({ judge, app }) => ({ judge, app: app ?? '', history: new History() }));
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
