import { z } from 'zod';
import { findReflections, storedReflectionSchema, totalsByJudge } from '../../pipeline/record/look-ups.js';
import { describeLosses, reachSchema, rebuildReach } from '../../pipeline/record/losses.js';
import { allLags } from '../../pipeline/watermark.js';
import { messageOf } from '../../platform/runtime/errors.js';
import { finishesWithin } from '../../platform/runtime/runtime.js';
import { FILTERS, name } from '../parameters.js';
import { defineQuestion, readPage } from '../question.js';

const KAFKA_TIMEOUT_MS = 20_000;

const overview = z.object({
  judges: z.array(
    z.object({
      judge: z.string(),
      completed: z.int(),
      failed: z.int(),
      skipped: z.int(),
      last_reflected_at: z.string(),
    }),
  ),
  groups: z.array(
    z.object({ role: z.string(), group: z.string(), topic: z.string(), lag: z.int().nullable() }),
  ),
  rebuild: reachSchema.optional(),
});

export default defineQuestion({
  name: 'status',
  description:
    "Without an event or a task, one row with each judge's totals and the consumer groups' lag. Use it to check that the store " +
    'is up to date. With an event or a task, its stored reflections, one for each judge.',
  input: {
    event_id: name.optional().describe('Show the reflections of this event.'),
    task: name.optional().describe('Show the reflections of this task.'),
    app: FILTERS.app,
    judge: FILTERS.judge,
  },
  output: { rows: z.array(z.union([overview, storedReflectionSchema])) },
  async answer({ store, settings, cluster }, { event_id: eventId, task: taskId, app, judge }, page) {
    if (eventId !== undefined || taskId !== undefined) {
      const subject = eventId === undefined ? `task ${String(taskId)}` : `event ${eventId}`;
      return {
        ...(await readPage(page, (part) => findReflections(store, { eventId, taskId, app, judge }, part))),
        why_empty: `No reflection is stored for ${subject}. It may still be on its way, or be a dead letter.`,
      };
    }

    const notes = [...(await describeLosses(store)).values()];
    const row: z.infer<typeof overview> = { judges: await totalsByJudge(store, { app, judge }), groups: [] };
    if (row.judges.length === 0) notes.push(`No ${(app ?? judge) ? 'such ' : ''}reflection is stored yet.`);
    const fromKafka = cluster?.().then(async (kafka) => {
      row.groups = await allLags(kafka, settings);
      // A user who may see lag need not be allowed to read the topic's configuration.
      row.rebuild = await rebuildReach(kafka, settings, store).catch((error: unknown) => {
        notes.push(`Cannot tell how far back a rebuild would reach. ${messageOf(error)}`);
        return undefined;
      });
    });
    if (fromKafka && !(await finishesWithin(KAFKA_TIMEOUT_MS, fromKafka)))
      throw new Error('Kafka does not answer.');
    return { ...(await readPage(page, [row])), notes };
  },
});
