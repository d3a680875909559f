import { z } from 'zod';
import { RATED_METRICS } from '../../contract/feedback.js';
import { weeklyMetricsSchema } from '../../contract/weekly-metrics.js';
import { describeBias, withCorrectedFigures, withThumbs } from '../../pipeline/feedback/corrected.js';
import {
  describeLeftOutTags,
  describeTags,
  knownTags,
  parseBreakdown,
} from '../../pipeline/figures/dimensions.js';
import { isTag, SUBJECT, tagOf, type Slice } from '../../pipeline/figures/slice.js';
import { readWeekly, weeksWithoutTraffic, type WeeklyQuery } from '../../pipeline/figures/weekly.js';
import { sessionFiguresSchema, withSessionFigures } from '../../pipeline/sessions/figures.js';
import { UsageError } from '../../platform/runtime/errors.js';
import type { Store } from '../../platform/store/store.js';
import { amount, conditionsOf, date, FILTERS, name } from '../parameters.js';
import { defineQuestion, readPage } from '../question.js';

const [key, figure] = [z.string().nullable(), z.number().nullable()];

/** A row has the columns of its breakdown. One of a criterion has `mean`, `low` and `high` in place of the other figures. */
const row = weeklyMetricsSchema
  .omit({ schema_version: true, scope: true, key: true })
  .extend({ app: key, model: key, user_id: key, version: key, tag: key, value: key, criterion: key })
  .extend({ subject: key, name: key })
  .extend({
    mean: figure,
    low: figure,
    high: figure,
    ratings: z.int(),
    thumbs: z.int(),
    thumbs_up_share: figure,
  })
  .extend({
    corrected_helpfulness: figure,
    corrected_helpfulness_low: figure,
    corrected_helpfulness_high: figure,
  })
  .extend({ corrected_clarity: figure, corrected_clarity_low: figure, corrected_clarity_high: figure })
  .extend({
    corrected_resolution: figure,
    corrected_resolution_low: figure,
    corrected_resolution_high: figure,
    session_ratings: z.int(),
  })
  .extend(sessionFiguresSchema.shape)
  .partial()
  .required({ week_start: true, judge: true, completed: true });

const correction = z.object({
  week_start: z.iso.date(),
  judge: z.string(),
  app: z.string(),
  metric: z.enum([...RATED_METRICS, 'resolution']),
  completed: z.int().optional(),
  ratings: z.int(),
  judge_mean: figure,
  corrected: figure,
  low: figure,
  high: figure,
  simulated: z.boolean().optional(),
  text: z.string().nullable(),
});

export default defineQuestion({
  name: 'weekly',
  description:
    "Each week's mean helpfulness and clarity from 0 to 1, and its sessions' resolution and struggle, with 95% intervals and counts, oldest first. " +
    'Use it to see the trend, or which apps, models, versions and tags exist. To test a change, use compare.',
  input: {
    by: name
      .optional()
      .describe('Break each week down by app, model, user, version, subject, criterion, tag or tag:NAME.'),
    ...FILTERS,
    model: name.optional().describe('Only this model.'),
    from: date.optional().describe('Only weeks that start on or after this date.'),
    to: date.optional().describe('Only weeks that start on or before this date.'),
    weeks: amount(10_000).optional().describe('Only this many of the latest weeks.'),
  },
  output: {
    rows: z.array(row),
    corrected: z.array(correction).describe("The figures that people's ratings give, for each app."),
    weeks_without_traffic: z.array(z.iso.date()),
  },
  async answer({ store, calendar }, { by, app, model, where, judge, from, to, weeks }, page) {
    if (from && to && from > to) throw new UsageError('from must be earlier than to.');
    const slice = conditionsOf({ app, where: model === undefined ? where : [...where, `model=${model}`] });
    const query = {
      judge,
      from,
      to,
      weeks,
      ...narrowed(by === undefined ? {} : await parseBreakdown(store, by), slice),
    };
    const figures = await readPage(page, (part) => readWeekly(store, query, part));
    const { rows: rated, corrected } = await withCorrectedFigures(
      store,
      query,
      await withSessionFigures(store, query, figures.rows),
    );
    const rows = await withThumbs(store, query, rated);
    const tag = query.by === SUBJECT ? SUBJECT : query.tag;
    const leftOut = (query.by === 'tag' || tag !== undefined) && (await describeLeftOutTags(store, { tag }));
    // An app's own tag `subject` is still a tag, so where one is in use, its rows keep the columns of a tag.
    const isAlsoTag = query.by === SUBJECT && (await knownTags(store, SUBJECT)).includes(SUBJECT);
    return {
      rows: isAlsoTag ? rows.map((one) => ({ ...one, tag: SUBJECT, value: one.subject })) : rows,
      next_offset: figures.next_offset,
      corrected: corrected.map((one) => ({ ...one, text: describeBias(one) ?? null })),
      weeks_without_traffic: await weeksWithoutTraffic(store, query, calendar.weekOf(Date.now())),
      notes: leftOut ? [leftOut] : [],
      why_empty: rows.length > 0 || leftOut ? null : await whyEmpty(store, query),
    };
  },
});

/** Weekly figures are kept for each app with one other dimension, so only some conditions can go together. */
function narrowed(breakdown: WeeklyQuery, slice: Slice): WeeklyQuery {
  const query = { ...breakdown, app: slice.get('app'), model: slice.get('model') };
  for (const [dimension, value] of slice) {
    if (dimension === 'app' || dimension === 'model') continue;
    const own =
      isTag(dimension) && (dimension !== SUBJECT || query.by === 'tag')
        ? { by: 'tag', tag: tagOf(dimension), value }
        : { by: dimension, [dimension]: value };
    if (![undefined, 'app', own.by].includes(query.by) || (query.tag ?? own.tag) !== own.tag)
      throw new UsageError(
        `Figures by ${String(query.tag ?? query.by)} cannot be limited to one ${dimension}. compare can do that.`,
      );
    Object.assign(query, own);
  }
  const { by, app, model } = query;
  if (by === 'user' && app !== undefined)
    throw new UsageError("A user's figures cover all apps, so they cannot be limited to one.");
  if (model !== undefined && by && by !== 'app' && by !== 'model')
    throw new UsageError(`Figures by ${by} cover all models, so they cannot be limited to one.`);
  return query;
}

async function whyEmpty(store: Store, { by, tag, app, judge }: WeeklyQuery): Promise<string> {
  const hasNone = async (query: WeeklyQuery): Promise<boolean> =>
    (await readWeekly(store, query, { limit: 1, offset: 0 })).length === 0;
  if (await hasNone({})) return 'There are no weekly figures yet.';
  if (await hasNone({ app, judge }))
    return 'No weekly figures match. Those by app list the apps and judges that have some.';
  if (by === 'criterion')
    return 'No reflection in these weeks has a criterion. A rubric (JUDGE_RUBRIC) adds them, and documents add groundedness.';
  if (by === SUBJECT) return 'No session that matches has a subject. `subjects` says more.';
  if (by !== 'tag') return 'No weekly figures match.';
  return `No event in these weeks has ${tag === undefined ? 'a' : 'this'} tag. ${describeTags(await knownTags(store))}`;
}
