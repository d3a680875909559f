import { describe, expect, it } from 'vitest';
import { clipItems } from '../../../src/contract/clip.js';
import { signFrame } from '../../../src/contract/framing.js';
import { DEFAULT_RUBRIC } from '../../../src/judges/llm/rubric.js';
import { expire } from '../../../src/pipeline/erasure/retention.js';
import { isOwnTraffic } from '../../../src/pipeline/ingest/own-traffic.js';
import { event } from '../../support/conversations.js';
import { completion, verdict } from '../../support/judge-answers.js';
import { llmJudgeFor } from '../../support/llm-judge.js';
import { migratedStore, resultOf } from '../../support/store.js';

const grounded = () =>
  completion(verdict({ groundedness: 2, reasoning: 'It quotes password=abcd1234efgh.' }));
const history = [
  { role: 'assistant', content: '[tool call] price({"item":7})' },
  { role: 'tool', content: '19 euros' },
];
const documents = [{ id: 'fees', text: 'Returns are free. token=abcd1234efgh' }];
const promptOf = ({ body }) => body.messages.map(({ content }) => content);

describe('evidence', () => {
  it('is shown to the judge, gives groundedness, and is masked, counted and expired', async () => {
    const { judge, server } = await llmJudgeFor(grounded);
    const results = [
      await resultOf(event(0, { documents, history }), {}, { judge }),
      await resultOf(event(1, { history }), {}, { judge }),
    ];
    const [[system, user], plain] = server.calls.map(promptOf);
    expect(system).toContain('groundedness: how far');
    expect(user).toMatch(
      /id: fees\nReturns are free\. token=\[REDACTED:secret\].*call: price\(\{"item":7\}\)\nresult: 19 euros/s,
    );
    expect(isOwnTraffic(signFrame(user, Buffer.from('key')), [], Buffer.from('key'))).toBe(true);
    expect(JSON.stringify([plain, server.calls[1].body.response_format])).not.toMatch(
      /evidence-|groundedness/,
    );
    expect(results).toMatchObject([
      { groundedness: 0.25, truncated: false, reasoning: 'It quotes password=[REDACTED:secret]' },
      { groundedness: null, tool_calls: [{ name: 'price', result: '19 euros' }] },
    ]);
    expect(await resultOf(event(0, { documents, history }), {}, { judge, dropText: true })).toMatchObject({
      groundedness: 0.25,
      documents: [],
      tool_calls: [],
      reasoning: null,
    });

    const { store, calendar, record, aggregate } = await migratedStore();
    await record(results);
    await aggregate();
    expect(await store.rows('SELECT criterion, completed, mean FROM weekly_criteria')).toEqual([
      { criterion: 'groundedness', completed: 1, mean: 0.25 },
    ]);
    const texts = () =>
      store.rows('SELECT documents, tool_calls, reasoning FROM reflections ORDER BY event_id LIMIT 1');
    expect(await texts()).toEqual([
      { documents: results[0].documents, tool_calls: results[0].tool_calls, reasoning: results[0].reasoning },
    ]);
    await expire(store, calendar, { textDays: 1 }, Date.now());
    expect(await texts()).toEqual([{ documents: [], tool_calls: [], reasoning: null }]);
  });

  it('can be tool results alone, if the rubric says so, which makes a new judge', async () => {
    const [usual, opted] = [
      await llmJudgeFor(grounded),
      await llmJudgeFor(grounded, { rubric: { ...DEFAULT_RUBRIC, tool_evidence: true } }),
    ];
    expect(opted.judge.id).not.toBe(usual.judge.id);
    expect((await resultOf(event(1, { history }), {}, { judge: opted.judge })).groundedness).toBe(0.25);
  });

  it('is cut to fit, and both the judge and the result say so', async () => {
    const { judge, server } = await llmJudgeFor(grounded, { maxInputChars: 4000 });
    const long = ['x'.repeat(9000), 'The short one stays whole.'];
    expect(await resultOf(event(0, { documents: long }), {}, { judge })).toMatchObject({
      truncated: true,
      documents: long.map((text) => ({ text })),
    });
    const [, user] = promptOf(server.calls[0]);
    expect(user).toMatch(/stays whole\..*Some evidence is left out for length/s);
    expect(user.length).toBeLessThan(4400);

    const many = Array.from({ length: 5000 }, (_, n) => ({ id: null, text: 'y'.repeat(n) }));
    expect(JSON.stringify(clipItems(many.toReversed(), 16_000)).length).toBeLessThan(16_000);
    expect(await resultOf(event(0, { documents: many.slice(0, 400) }))).toMatchObject({
      truncated: true,
      groundedness: null,
    });
  });
});
