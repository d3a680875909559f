import { describe, expect, it } from 'vitest';
import { skipReason } from '../../src/pipeline/selection.js';
import { event } from '../support/conversations.js';
import { resultOf } from '../support/store.js';

const ALL = { sampleRate: 1, apps: {}, models: {} };
const interaction = (fields) => ({
  reflect: true,
  output_text: '',
  app: 'shop',
  model: 'm1',
  event_id: 'e',
  ...fields,
});

describe('selection', () => {
  it('samples an event without a session by its id alone, and a higher rate keeps all that a lower one did', () => {
    const picked = (sampleRate, app = 'shop') =>
      Array.from({ length: 10_000 }, (_, n) => `e${n}`).filter(
        (event_id) => !skipReason(interaction({ event_id, app }), { ...ALL, sampleRate }),
      );
    expect(picked(0.1).length / 10_000).toBeCloseTo(0.1, 1.7);
    expect(picked(0.1, 'other')).toEqual(picked(0.1));
    const more = new Set(picked(0.2));
    expect(picked(0.1).filter((id) => !more.has(id))).toEqual([]);
    expect([picked(0).length, picked(1).length]).toEqual([0, 10_000]);
  });

  it('samples whole sessions', () => {
    const turnsKept = (session_id) =>
      [1, 2, 3].filter(
        (turn) =>
          !skipReason(interaction({ session_id, event_id: session_id + turn }), { ...ALL, sampleRate: 0.2 }),
      ).length;
    expect(new Set(Array.from({ length: 200 }, (_, n) => turnsKept(`s${n}`)))).toEqual(new Set([0, 3]));
  });

  it.each([
    [{ apps: { include: ['shop'] } }, {}, undefined],
    [{ apps: { include: ['chat'] } }, {}, 'filtered'],
    [{ models: { exclude: ['m1'] } }, {}, 'filtered'],
    [{ models: { exclude: ['m1'] } }, { model: null }, undefined],
    [{ models: { include: ['m1'] } }, { model: null }, 'filtered'],
    [{ sampleRate: 0 }, {}, 'sampled_out'],
    [{ sampleRate: 0 }, { reflect: false }, 'disabled'],
  ])('%j answers %j with %s', (selection, fields, reason) => {
    expect(skipReason(interaction(fields), { ...ALL, ...selection })).toBe(reason);
  });

  it('can keep scores and concerns, and no text', async () => {
    const result = await resultOf(
      event(1, { output_text: '', history: [{ role: 'user', content: 'x' }], context: { a: 'b' } }),
      {},
      { dropText: true },
    );
    expect(result).toMatchObject({
      helpfulness: 0,
      concerns: ['empty_reply'],
      input_text: null,
      output_text: null,
      history: [],
      context: null,
      self_assessment: null,
      memory: null,
    });
  });

  it("keeps none of a failing server's words when it keeps no text", async () => {
    const judge = {
      id: 'j',
      judge: async () => ({ kind: 'failed', reason: 'judge_refused', detail: 'HTTP 400: flagged HIV' }),
    };
    expect((await resultOf(event(1), {}, { judge, dropText: true })).detail).toBe('HTTP 400');
  });
});
