import { z } from 'zod';
import { LESSON_STATES } from '../../contract/insight.js';
import { lessonSchema, listLessons, recalledBy } from '../../pipeline/learning/lessons.js';
import { FILTERS, text } from '../parameters.js';
import { defineQuestion, readPage } from '../question.js';

export default defineQuestion({
  name: 'lessons',
  description:
    'The lessons that the judge drew from replies, each with its support and its measured effect on helpfulness. ' +
    'Use it to find what the assistant should do differently, or whether a lesson helps.',
  input: {
    app: FILTERS.app,
    judge: text.optional().describe('List the effects under this judge.'),
    state: z.enum(LESSON_STATES).optional().describe('Only lessons in this state.'),
  },
  output: {
    rows: z.array(lessonSchema.extend({ recalled_by: z.enum(['nobody', 'supporters', 'everyone']) })),
  },
  async answer({ store, settings }, filter, page) {
    const { rows, next_offset } = await readPage(page, (part) => listLessons(store, filter, part));
    const needsApproval = settings.LESSON_APPROVAL === 'required';
    return {
      rows: rows.map((lesson) => ({ ...lesson, recalled_by: recalledBy(lesson, needsApproval) })),
      next_offset,
      why_empty: 'There are no such lessons yet. The judge stores one when it finds something to learn.',
    };
  },
});
