// The routes that the dashboard's views read the store through. They are internal.
import { Hono } from 'hono';
import { HTTPException } from 'hono/http-exception';
import { z } from 'zod';
import { RATING_SCALE } from '../../contract/feedback.js';
import type { Calendar } from '../../contract/week.js';
import type { Choices, LessonExample, Review, TopLesson } from '../../dashboard/responses.js';
import { BadComparison } from '../../pipeline/alerts/compare-request.js';
import { describeProgress, nextToReview } from '../../pipeline/feedback/queue.js';
import { dimensionOfTag } from '../../pipeline/figures/slice.js';
import { readQuery } from '../../platform/store/sql.js';
import type { Store } from '../../platform/store/store.js';
import { name, PAGING, parameters } from '../api.js';
import { readIncidents } from './incidents.js';
import { readOverview } from './overview.js';
import { readReplies, REPLY_FILTERS } from './replies.js';
import { readSession } from './session.js';

const TOP_LESSONS = readQuery('http/views/sql/top-lessons');
const LESSON_EXAMPLES = readQuery('http/views/sql/lesson-examples');

const judge = z.string().max(1000);
const SCOPE = { judge, app: name.default(''), model: name.default('') };

export function viewRoutes(store: () => Promise<Store>, calendar: Calendar): Hono {
  const routes = new Hono();
  routes
    .get('/choices', async (context) =>
      context.json(await readChoices(await store(), parameters(context, { app: SCOPE.app }).app, calendar)),
    )
    .get('/overview', async (context) => {
      const { period, ...scope } = parameters(context, {
        ...SCOPE,
        period: z.enum(['day', 'week']).default('day'),
      });
      return context.json(await readOverview(await store(), scope, period, calendar));
    })
    .get('/incidents', async (context) =>
      context.json(await readIncidents(await store(), parameters(context, SCOPE))),
    )
    .get('/top-lessons', async (context) =>
      context.json(await (await store()).rows<TopLesson>(TOP_LESSONS, parameters(context, SCOPE))),
    )
    .get('/lesson-examples', async (context) =>
      context.json(
        await (await store()).rows<LessonExample>(LESSON_EXAMPLES, parameters(context, { id: name })),
      ),
    )
    .get('/replies', async (context) => {
      const where = context.req.queries('where') ?? [];
      const filters = parameters(context, { ...REPLY_FILTERS, offset: PAGING.offset }, { where });
      const replies = await readReplies(await store(), filters, calendar).catch((error: unknown) => {
        throw error instanceof BadComparison ? new HTTPException(400, { message: error.message }) : error;
      });
      return context.json(replies);
    })
    .get('/session', async (context) => {
      const session = await readSession(
        await store(),
        parameters(context, { judge, app: name, event_id: name }),
      );
      if (!session)
        throw new HTTPException(404, {
          message: 'This reply is not stored. It may have expired or been erased.',
        });
      return context.json(session);
    })
    .get('/review', async (context) => {
      const filter = parameters(context, {
        app: name.optional(),
        judge: judge.optional(),
        week: z.iso.date().optional(),
        today: z.stringbool().optional(),
      });
      const { replies, progress, why_empty } = await nextToReview(await store(), filter, 1);
      return context.json({
        reply: replies[0] ?? null,
        progress: progress && { ...progress, text: describeProgress(progress) },
        scale: RATING_SCALE,
        why_empty: why_empty?.replace('add --today', 'tick “Include today”') ?? null,
      } satisfies Review);
    });
  return routes;
}

const FILTER_CHOICES = readQuery('http/views/sql/filter-choices');

/** The dimensions are those of `app`, or of all apps if it is empty. */
async function readChoices(store: Store, app: string, { zone }: Calendar): Promise<Choices> {
  const rows = await store.rows<{ kind: string; tag: string; choices: string[] }>(FILTER_CHOICES, { app });
  const all = (kind: string): string[] => rows.find((row) => row.kind === kind)?.choices ?? [];
  const tags = rows.filter(({ kind }) => kind === 'tag');
  const dimensions = [
    { name: 'version', values: all('version') },
    { name: 'model', values: all('pair') },
    ...tags.map(({ tag, choices }) => ({ name: dimensionOfTag(tag), values: choices })),
  ];
  const weeks = await store.rows<{ week_start: string }>(
    'SELECT DISTINCT week_start FROM weekly_metrics ORDER BY week_start',
  );
  return {
    judges: all('overall').toReversed(),
    apps: all('app').toSorted(),
    dimensions: dimensions.filter(({ values }) => values.length > 0),
    weeks: weeks.map(({ week_start }) => week_start),
    zone,
  };
}
