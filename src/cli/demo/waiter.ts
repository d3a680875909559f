import { setTimeout as sleep } from 'node:timers/promises';
import { Calendar } from '../../contract/week.js';
import { everyHourIsChecked } from '../../pipeline/alerts/watcher.js';
import type { StageContext } from '../../pipeline/context.js';
import { refreshFigures, weekStates } from '../../pipeline/figures/refresh.js';
import { totalsByJudge } from '../../pipeline/record/look-ups.js';
import { countWaiting } from '../../pipeline/sessions/queue.js';
import { idleSinceOf } from '../../pipeline/sessions/stage.js';
import { Watermark } from '../../pipeline/watermark.js';
import type { Store } from '../../platform/store/store.js';
import { withProgress } from '../terminal.js';

const POLL_MS = 400;

/** Waits for each step of the demo's service, and shows its progress. */
export class Waiter {
  constructor(
    private readonly context: Pick<StageContext, 'cluster' | 'settings'>,
    private readonly store: Store,
    private readonly signal: AbortSignal,
  ) {}

  forReplies(sent: number): Promise<void> {
    const watermark = new Watermark(this.context, this.store);
    let stored = 0;
    return this.#until(
      () => `Reflected on ${stored} of ${sent}`,
      async () => {
        const totals = await totalsByJudge(this.store);
        stored = totals.reduce((sum, row) => sum + row.completed + row.failed + row.skipped, 0);
        // The service may not have created its topics yet.
        return watermark.passed().catch(() => false);
      },
    );
  }

  /** Computes the figures once the sessions that have ended have their verdicts. */
  forFigures(): Promise<void> {
    const { WEEK_TIMEZONE, WEEK_GRACE_HOURS } = this.context.settings;
    return this.#until(
      () => 'Computing the figures',
      async () => {
        if (!(await this.#sessionsAreJudged())) return false;
        const calendar = new Calendar(WEEK_TIMEZONE);
        await refreshFigures(this.store, calendar, WEEK_GRACE_HOURS, (due) => due);
        // New panes move the event clock on, which can end the last sessions.
        return (await this.#sessionsAreJudged()) && !(await this.#isStale());
      },
    );
  }

  async #isStale(): Promise<boolean> {
    return (await weekStates(this.store)).some(({ stale }) => stale);
  }

  forAlerts(): Promise<void> {
    return this.#until(
      () => 'Finding the subjects and the alerts',
      async () => !(await this.#isStale()) && everyHourIsChecked(this.store),
    );
  }

  async #sessionsAreJudged(): Promise<boolean> {
    const { context, store } = this;
    const minutes = context.settings.SESSION_IDLE_MINUTES;
    return (
      minutes === 'off' || (await countWaiting(store, await idleSinceOf(context, store, minutes))).ended === 0
    );
  }

  #until(progress: () => string, isDone: () => Promise<boolean>): Promise<void> {
    return withProgress(progress, async () => {
      while (!(await isDone())) await sleep(POLL_MS, undefined, { signal: this.signal });
    });
  }
}
