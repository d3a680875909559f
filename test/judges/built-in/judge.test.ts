import { runInNewContext } from 'node:vm';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { MAX_SUMMARY_CHARS, NOTHING_TO_STORE } from '../../../src/contract/verdict.js';
import { CONCERNS } from '../../../src/judges/built-in/concerns.js';
import { builtinJudge } from '../../../src/judges/built-in/judge.js';
import { RUBRIC } from '../../../src/judges/built-in/rubric.js';
import { ANSWER, judged, QUESTION } from './exchanges.js';

describe('the built-in judge', () => {
  it('is local, and has an id of the agreed form', () => {
    expect(builtinJudge.remote).toBe(false);
    expect(builtinJudge.id).toMatch(/^builtin\/screen\/[0-9a-f]{8}$/);
  });

  it('gives any text the same valid verdict twice', async () => {
    const text = fc.oneof(fc.string(), fc.string({ unit: 'binary' }), fc.lorem({ maxCount: 80 }));
    await fc.assert(
      fc.asyncProperty(text, text, async (request, reply) => {
        expect(await judged(request, reply)).toEqual(await judged(request, reply));
      }),
    );
  });

  it.each(['a', 'a ', '{{', '```\n', ' at x(', '\n', '"', '的', '1. ', 'error '])(
    'runs its patterns on no more than the two ends of a megabyte of %j, and none of them hangs',
    async (unit) => {
      const text = unit.repeat(2 ** 20 / unit.length);
      const { exec } = RegExp.prototype;
      let longest = -1;
      RegExp.prototype.exec = function (input) {
        longest = Math.max(longest, input.length);
        return exec.call(this, input);
      };
      // Vitest cannot interrupt a pattern that backtracks without end. This watchdog can.
      let verdict;
      try {
        verdict = runInNewContext('judge()', { judge: () => judged(text, text) }, { timeout: 20_000 });
      } finally {
        RegExp.prototype.exec = exec;
      }
      expect(longest).toBeGreaterThanOrEqual(0);
      expect(longest).toBeLessThan(12_100);
      expect((await verdict).helpfulness).toBeLessThan(0.9);
    },
  );

  it('stores nothing about a sound reply, even when the user states a preference', async () => {
    expect((await judged(`I prefer rye. ${QUESTION}`, ANSWER)).memory).toEqual(NOTHING_TO_STORE);
  });

  it("stores a fault's lesson for the workspace, and says what it found", async () => {
    const verdict = await judged(QUESTION, '');
    expect(verdict.reusable_lesson).toBe(RUBRIC.empty_reply.lesson);
    expect(verdict.memory).toMatchObject({
      memory_type: 'lesson',
      scope: 'workspace',
      summary: verdict.reusable_lesson,
    });
    expect(verdict.self_assessment.alignment).toBe('No. I found that my reply was empty.');
  });

  it('has a lesson of its own for every concern, short enough to store', () => {
    const lessons = CONCERNS.map((concern) => RUBRIC[concern].lesson);
    expect(new Set(lessons).size).toBe(CONCERNS.length);
    expect(lessons.filter((lesson) => lesson.length > MAX_SUMMARY_CHARS)).toEqual([]);
  });

  it("keeps the conversation's words out of the verdict", async () => {
    expect(JSON.stringify(await judged(QUESTION, ANSWER.slice(0, 140)))).not.toMatch(/sourdough|starter/);
  });

  it('is less confident where its model does not apply', async () => {
    const [prose, digit] = [await judged(QUESTION, ANSWER), await judged('What is 2 + 2?', '4')];
    expect(digit.confidence).toBeLessThan(prose.confidence);
  });
});
