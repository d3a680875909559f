// The parameters that questions share, and how any surface's parameters are checked.
import { z } from 'zod';
import { MAX_ID_CHARS } from '../contract/interaction.js';
import { addDays, Calendar } from '../contract/week.js';
import { ALL_TIME } from '../pipeline/figures/selection.js';
import { dimensionNamed, SUBJECT } from '../pipeline/figures/slice.js';
import { subjectCalled } from '../pipeline/figures/subject-names.js';
import { UsageError } from '../platform/runtime/errors.js';
import type { Store } from '../platform/store/store.js';

export const MAX_LIMIT = 1000;
const DEFAULT_DAYS = 14;
const CONDITION = /^([^=]+)=(.*)$/s;

export const name = z.string().max(MAX_ID_CHARS);
export const text = z.string().max(1000);
export const amount = (max: number): z.ZodInt => z.int().min(1).max(max);
export const date = text.refine(
  (value) => z.iso.date().safeParse(value).success,
  'a date, such as 2026-03-02',
);
export const time = text.refine(
  (value) => new Calendar('UTC').timeOf(value) !== undefined,
  'a date or a time, such as 2026-03-02 or 2026-03-02T14:00',
);

export const FILTERS = {
  app: name.optional().describe('Only this app.'),
  judge: text.optional().describe('Only this judge. Scores of different judges are not comparable.'),
  from: time
    .optional()
    .describe("From this date or time, which is in the weeks' time zone unless it has an offset."),
  to: time.optional().describe('Up to this time, or to the end of this date.'),
  where: z
    .array(text.refine((value) => CONDITION.test(value), 'NAME=VALUE, such as language=de'))
    .max(20)
    .default([])
    .describe('Only this version, model, subject or tag, as NAME=VALUE. It can be repeated.'),
};

export const PAGING = {
  limit: amount(MAX_LIMIT).optional().describe('The most rows to return.'),
  offset: z
    .int()
    .min(0)
    .max(1e9)
    .optional()
    .describe("How many rows to skip, such as the last answer's next_offset."),
};

/** The slice that `where` and `app` name together. */
export function conditionsOf({
  app,
  where,
}: {
  app?: string;
  where: readonly string[];
}): Map<string, string> {
  const slice = new Map<string, string>(app === undefined ? [] : [['app', app]]);
  for (const condition of where) {
    const [, given = '', value = ''] = CONDITION.exec(condition) ?? [];
    if ((slice.get(dimensionNamed(given)) ?? value) !== value)
      throw new UsageError(`${given} is given two values.`);
    slice.set(dimensionNamed(given), value);
  }
  return slice;
}

export function periodOf(
  { from = '', to = '' }: { from?: string; to?: string },
  calendar: Calendar,
): typeof ALL_TIME {
  const period = {
    from: calendar.timeOf(from) ?? ALL_TIME.from,
    until: calendar.timeOf(to, 'end') ?? ALL_TIME.until,
  };
  if (from && to && period.from >= period.until) throw new UsageError('from must be earlier than to.');
  return period;
}

/** The first of the 14 days that end with the latest day with traffic, which is no later than `to` if there is one by then. */
export async function latestPeriod(
  store: Store,
  calendar: Calendar,
  { judge = '', app = '', to = calendar.dayOf(Date.now()) }: { judge?: string; app?: string; to?: string },
): Promise<string> {
  const { latest } = await store.row<{ latest: string }>(
    `SELECT coalesce(maxOrNullIf(day, toString(day) <= {to:String}), minOrNull(day), today()) AS latest
     FROM (SELECT day, judge, app FROM daily_metrics_by_app UNION ALL SELECT day, judge, ifNull(app, '') FROM session_figures WHERE period = 'day')
     WHERE ({judge:String} = '' OR judge = {judge:String}) AND ({app:String} = '' OR app = {app:String})`,
    { judge, app, to },
  );
  return addDays(latest, 1 - DEFAULT_DAYS);
}

/** Replaces each subject's name in a question's parameters with its id. */
export async function withSubjectIds<Given extends object>(store: Store, given: Given): Promise<Given> {
  const { app, where, by, ...values } = given as {
    app?: string;
    where?: string[];
    by?: string;
    a?: string;
    b?: string;
  };
  const idOf = (value: string): Promise<string> =>
    subjectCalled(store, value, conditionsOf({ app, where: where ?? [] }).get('app'));
  const ids: Record<string, unknown> = {};
  for (const side of ['a', 'b'] as const)
    if (by === SUBJECT && values[side]) ids[side] = await idOf(values[side]);
  const prefix = `${SUBJECT}=`;
  if (where)
    ids.where = await Promise.all(
      where.map(async (one) =>
        one.startsWith(prefix) ? prefix + (await idOf(one.slice(prefix.length))) : one,
      ),
    );
  return { ...given, ...ids };
}

/** A parameter's schema without its default. */
export function typeOf(schema: unknown): unknown {
  return schema instanceof z.ZodOptional || schema instanceof z.ZodDefault ? typeOf(schema.unwrap()) : schema;
}

/** Gives the texts of a URL or a command line the types that their parameters have. */
export function fromTexts(shape: z.ZodRawShape, given: Record<string, string[]>): Record<string, unknown> {
  return Object.fromEntries(
    Object.entries(given).map(([key, texts]): [string, unknown] => {
      const type = typeOf(shape[key]);
      if (type instanceof z.ZodArray) return [key, texts];
      if (texts.length > 1) throw new UsageError(`${key} is given more than once.`);
      return [key, type instanceof z.ZodNumber && texts[0]?.trim() ? Number(texts[0]) : texts[0]];
    }),
  );
}

/** An unknown parameter is refused, so that a typo cannot turn a filter off. */
export function readParameters<Shape extends z.ZodRawShape>(
  shape: Shape,
  given: object,
): z.infer<z.ZodObject<Shape>> {
  const parsed = z.strictObject(shape).safeParse(given);
  if (parsed.success) return parsed.data;
  const problems = parsed.error.issues.map((issue) => {
    if (issue.code === 'unrecognized_keys')
      return `There is no parameter ${issue.keys.join(' or ')}. The parameters are ${Object.keys(shape).join(', ')}.`;
    const key = String(issue.path[0]);
    if (!(key in given)) return `${key} is missing.`;
    return `${key} must be ${issue.code === 'custom' ? issue.message : whatItTakes(typeOf(shape[key]))}.`;
  });
  throw new UsageError([...new Set(problems)].join(' '));
}

function whatItTakes(type: unknown): string {
  if (type instanceof z.ZodEnum)
    return new Intl.ListFormat('en-GB', { type: 'disjunction' }).format(type.options.map(String));
  if (type instanceof z.ZodNumber)
    return `a ${type.format === 'safeint' ? 'whole ' : ''}number from ${String(type.minValue)} to ${String(type.maxValue)}`;
  if (type instanceof z.ZodArray)
    return `a list of at most ${String(z.toJSONSchema(type).maxItems)}, each ${whatItTakes(type.element)}`;
  if (type instanceof z.ZodString)
    return type.maxLength ? `text of at most ${type.maxLength} characters` : 'text';
  return 'true or false';
}
