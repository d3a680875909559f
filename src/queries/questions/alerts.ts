import { z } from 'zod';
import { alertSchema, alertStateSchema } from '../../contract/alert.js';
import { findAlert, readAlerts, type StoredAlert } from '../../pipeline/alerts/alerts.js';
import { Histories } from '../../pipeline/alerts/histories.js';
import { describeNotWatched, describeTagNotWatched } from '../../pipeline/alerts/not-watched.js';
import { Watcher } from '../../pipeline/alerts/watcher.js';
import { recentlyLeftOut } from '../../pipeline/figures/dimensions.js';
import { UsageError } from '../../platform/runtime/errors.js';
import type { Store } from '../../platform/store/store.js';
import { conditionsOf, FILTERS, periodOf } from '../parameters.js';
import { defineQuestion, describeFreshness, readPage } from '../question.js';

const STATES = ['open', 'recovered', 'ended'] as const;

const incident = alertSchema.omit({ schema_version: true }).extend({
  state: z.enum(STATES).describe('It is ended if the incident ended without a recovery.'),
  app: z.string(),
  baseline_slice: z.record(z.string(), z.string()),
  baseline_gaps: z
    .array(z.array(z.number()))
    .describe('Ranges of epoch seconds that the baseline leaves out.'),
  ...alertStateSchema.shape,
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
    'The falls in quality that were detected: the open ones, then those that recovered or ended otherwise, each newest first, and then what is not ' +
    "watched at present. Start here to learn whether or why quality fell, and pass an alert's alert_id to compare and to replies.",
  input: {
    ...FILTERS,
    state: z
      .enum([...STATES, 'not_watched'])
      .optional()
      .describe('Only rows in this state.'),
  },
  output: { rows: z.array(z.union([incident, notWatched])) },
  async answer({ store, calendar }, { judge, state, ...filter }, page) {
    const { from, until } = periodOf(filter, calendar);
    const slice = conditionsOf(filter);
    const app = slice.get('app');
    const incidents = (await readAlerts(store, { judge, slice }))
      .filter(({ since, ended_at }) => Date.parse(since) < until && !(Date.parse(ended_at ?? '') <= from))
      .map((alert) => ({
        state: stateOf(alert),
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

function stateOf({ end_reason }: StoredAlert): (typeof STATES)[number] {
  return end_reason === null ? 'open' : end_reason === 'recovered' ? end_reason : 'ended';
}

export async function readNotWatched(store: Store): Promise<z.infer<typeof notWatched>[]> {
  const series = await new Watcher(store, '', new Histories(store, true)).notWatched();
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
