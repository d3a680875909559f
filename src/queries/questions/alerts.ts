import { z } from 'zod';
import { alertSchema } from '../../contract/alert.js';
import { instant } from '../../contract/result.js';
import { findAlert, readAlerts, type StoredAlert } from '../../pipeline/alerts/alerts.js';
import { describeNotWatched, describeTagNotWatched } from '../../pipeline/alerts/not-watched.js';
import { Watcher } from '../../pipeline/alerts/watcher.js';
import { recentlyLeftOut } from '../../pipeline/figures/dimensions.js';
import { UsageError } from '../../platform/runtime/errors.js';
import type { Store } from '../../platform/store/store.js';
import { conditionsOf, FILTERS, periodOf } from '../parameters.js';
import { defineQuestion, describeFreshness, readPage } from '../question.js';

const incident = alertSchema.omit({ schema_version: true }).extend({
  state: z.enum(['open', 'recovered']),
  app: z.string(),
  baseline_slice: z.record(z.string(), z.string()),
  baseline_gaps: z
    .array(z.array(z.number()))
    .describe('Ranges of epoch seconds that the baseline leaves out.'),
  recovered_at: instant.nullable(),
});

const notWatched = z.object({
  state: z.literal('not_watched'),
  app: z.string(),
  judge: z.string().optional(),
  metric: z.string().nullable().optional().describe("Null if none of the app's metrics is watched."),
  tag: z.string().optional(),
  reason: z.string(),
  text: z.string(),
});

export default defineQuestion({
  name: 'alerts',
  description:
    'The falls in quality that were detected: the open ones, then the recovered ones, each newest first, and then what is not ' +
    "watched at present. Start here to learn whether or why quality fell, and pass an alert's alert_id to compare and to replies.",
  input: {
    ...FILTERS,
    state: z.enum(['open', 'recovered', 'not_watched']).optional().describe('Only rows in this state.'),
  },
  output: { rows: z.array(z.union([incident, notWatched])) },
  async answer({ store, calendar }, { judge, state, ...filter }, page) {
    const { from, until } = periodOf(filter, calendar);
    const slice = conditionsOf(filter);
    const app = slice.get('app');
    const incidents = (await readAlerts(store, { judge, slice }))
      .filter(
        ({ since, recovered_at }) => Date.parse(since) < until && !(Date.parse(recovered_at ?? '') <= from),
      )
      .map((alert) => ({
        state: alert.recovered_at === null ? ('open' as const) : ('recovered' as const),
        ...alert,
      }));
    const gaps = ((state ?? 'not_watched') === 'not_watched' ? await readNotWatched(store) : []).filter(
      (row) => (app ?? row.app) === row.app && (judge === undefined || (row.judge ?? judge) === judge),
    );
    const listed = await readPage(
      page,
      [...incidents, ...gaps].filter((row) => (state ?? row.state) === row.state),
    );
    const looksWell = listed.rows.length > 0 && !incidents.some((row) => row.state === 'open');
    return { ...listed, notes: looksWell ? [await describeFreshness(store, app)] : [] };
  },
});

export async function readNotWatched(store: Store): Promise<z.infer<typeof notWatched>[]> {
  const series = await new Watcher(store, '').notWatched();
  return [
    ...series.map((row) => ({ ...row, text: describeNotWatched(row) })),
    ...(await recentlyLeftOut(store)).map((row) => ({ ...row, text: describeTagNotWatched(row) })),
  ].map((row) => ({ state: 'not_watched', ...row }));
}

/** The alert that another question is about. `filters` are those of its parameters that an alert decides. */
export async function requireAlert(store: Store, id: string, filters: unknown[]): Promise<StoredAlert> {
  if (filters.some((given) => given !== undefined))
    throw new UsageError(
      'An alert already has its app, judge, slice and times, so they cannot be given too.',
    );
  const alert = await findAlert(store, id);
  if (!alert) throw new UsageError(`No alert has the id ${id}. \`alerts\` lists them.`);
  return alert;
}
