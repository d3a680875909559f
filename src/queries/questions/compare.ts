import { z } from 'zod';
import { causesSchema } from '../../contract/alert.js';
import type { Calendar } from '../../contract/week.js';
import { otherIncidents, sidesOf } from '../../pipeline/alerts/alerts.js';
import { compare, compareRowSchema } from '../../pipeline/figures/compare.js';
import type { Sides } from '../../pipeline/figures/comparison.js';
import type { Selection } from '../../pipeline/figures/selection.js';
import { dimensionNamed } from '../../pipeline/figures/slice.js';
import { UsageError } from '../../platform/runtime/errors.js';
import type { Store } from '../../platform/store/store.js';
import { conditionsOf, FILTERS, name, periodOf, text } from '../parameters.js';
import { defineQuestion, readPage } from '../question.js';
import { requireAlert } from './alerts.js';

const input = {
  by: name.optional().describe('Compare the values a and b of version, model, app, subject or this tag.'),
  a: text.optional().describe('The earlier value.'),
  b: text.optional().describe('The later value.'),
  weeks: z
    .array(text)
    .max(2)
    .default([])
    .describe('Compare two weeks, each named by any of its dates, the earlier first.'),
  alert: name
    .optional()
    .describe('Compare the sessions of the alert with this alert_id with their baseline.'),
  ...FILTERS,
  judge: text.optional().describe('Use this judge, and not the latest one that both sides have.'),
  without: z
    .array(name)
    .max(20)
    .default([])
    .describe('Do not match sessions by this tag, or by subject. It can be repeated.'),
};

export default defineQuestion({
  name: 'compare',
  description:
    'How the scores changed between two versions, models, tags or weeks, or between an alert and its baseline: ' +
    'the whole, the slices that differ, and the concerns, documents and failed tools that grew. Use it to learn whether a change is real and whom it hit. ' +
    'Give one of by, weeks and alert. Then read the replies behind it with replies, or an example with session.',
  input,
  output: {
    judge: z
      .string()
      .nullable()
      .describe('Null if the sides cannot be compared. The one note then says why.'),
    rows: z.array(compareRowSchema.extend({ judge: z.string() })),
    causes: causesSchema,
  },
  async answer({ store, calendar }, request, page) {
    const { judge, rows, causes, notes } = await compare(store, await sidesFor(store, request, calendar));
    const listed = await readPage(page, judge === null ? [] : rows.map((row) => ({ judge, ...row })));
    return { judge, ...listed, causes, notes, why_empty: 'The two sides cannot be compared.' };
  },
});

/** The weeks or values that a request names. Both weeks may be in one text, with a comma between them. */
export function valuesOf({ weeks = [], a, b }: { weeks?: string[]; a?: string; b?: string }): string[] {
  return [...weeks.flatMap((list) => list.split(',')), a, b].filter((value) => value !== undefined);
}

async function sidesFor(
  store: Store,
  request: z.infer<z.ZodObject<typeof input>>,
  calendar: Calendar,
): Promise<Sides> {
  const { by, weeks, alert, judge, from, to } = request;
  if ([by, weeks[0], alert].filter((given) => given !== undefined).length !== 1)
    throw new UsageError('Say what to compare: two values of a dimension, two weeks, or an alert.');
  const values = valuesOf(request);
  const without = request.without.map(dimensionNamed);
  if (alert !== undefined) {
    const stored = await requireAlert(store, alert, [
      request.app,
      judge,
      from,
      to,
      ...request.where,
      ...values,
    ]);
    return { ...sidesOf(stored), without, otherIncidents: await otherIncidents(store, stored) };
  }

  const [a, b] = values;
  if (a === undefined || b === undefined || values.length > 2 || a === b)
    throw new UsageError(
      `Give two different ${by === undefined ? 'weeks' : `values of ${by}`}, the earlier one first.`,
    );
  const slice = conditionsOf(request);

  if (by === undefined) {
    if (from !== undefined || to !== undefined)
      throw new UsageError('Weeks are compared whole, without from and to.');
    const weekOf = (date: string): Selection => {
      const time = calendar.timeOf(date);
      if (time === undefined)
        throw new UsageError('weeks must be two dates, such as 2026-03-02 and 2026-03-09.');
      const week = calendar.weekOf(time);
      return { slice, from: calendar.startOf(week), until: calendar.endOf(week) };
    };
    const [before, after] = [weekOf(a), weekOf(b)];
    if (before.from === after.from) throw new UsageError(`${a} and ${b} are in the same week.`);
    return { before, after, judge, without };
  }

  const dimension = dimensionNamed(by);
  if (slice.has(dimension))
    throw new UsageError(`${by} is being compared, so it cannot also be a condition.`);
  const period = periodOf(request, calendar);
  const side = (value: string): Selection => ({ ...period, slice: new Map([...slice, [dimension, value]]) });
  return {
    before: side(a),
    after: side(b),
    judge,
    without: [...without, dimension],
    areReleases: dimension === 'version' || dimension === 'model',
  };
}
