import { describe, expect, it } from 'vitest';
import { normalise } from '../../src/pipeline/ingest/normalise.js';
import { fixture } from './fixtures.js';
import { observeAlertIds, observeIds } from './observe.js';

describe('as in the release', () => {
  it("an LLM judge's id and prompt, default event ids and reflection ids are unchanged", async () => {
    const [observed, released] = [await observeIds(), fixture('ids.json').judges];
    // One conversation has an earlier reply, which the release passed over.
    const known = JSON.stringify(released);
    let added = 0;
    const withoutAdded = (_, value) =>
      Array.isArray(value)
        ? value.filter((one) => !one?.event_id || known.includes(one.event_id) || !++added)
        : value;
    expect([JSON.parse(JSON.stringify(observed), withoutAdded), added]).toEqual([
      released,
      Object.keys(released).length,
    ]);
  });

  // Format version 1 gave these ids.
  it.each([
    [
      { input_text: 'Hi', output_text: 'Hello.', timestamp: '2026-03-04T12:00:00Z' },
      '57ae318fc8054c83e131ccbda69fc57b',
    ],
    [
      {
        messages: [
          { role: 'user', content: 'Hi' },
          { role: 'assistant', content: '<think>Hm.</think>Hello.' },
        ],
      },
      '4ffbf2d45072e0a1607759c396131b81',
    ],
    [
      {
        messages: [
          { role: 'user', content: 'Hi' },
          { role: 'model', parts: [{ text: 'Hm.', thought: true }, { text: 'Hello.' }] },
        ],
      },
      '90de68475e63f5d7cd7aabd50484cc39',
    ],
    [
      {
        messages: [
          { role: 'user', content: 'Hi' },
          {
            role: 'assistant',
            parts: [
              { type: 'step-start' },
              { type: 'tool-clock', state: 'output-available', output: 1 },
              { type: 'text', text: 'Hello.' },
            ],
          },
        ],
      },
      '6634b8de4f7c1e3628aa521dc8f5cd78',
    ],
    [
      { messages: [{ role: 'user', content: 'Hi' }], response: '{"content":"Hello."}' },
      '57ae318fc8054c83e131ccbda69fc57b',
    ],
    [
      {
        call_type: 'c',
        end_user: 'u',
        startTime: 1772625600,
        messages: [{ role: 'user', content: 'Hi' }],
        response: { choices: [{ message: { content: 'Hello.' } }] },
      },
      '57ae318fc8054c83e131ccbda69fc57b',
    ],
    [
      {
        request: { input: 'Hi', modelId: 'm' },
        response: { output: [{ type: 'web_search_call' }, { role: 'assistant', content: 'Hello.' }] },
      },
      '3049ded9ec877aa9066af858ddea871f',
    ],
    [
      {
        attributes: {
          'openinference.span.kind': 'LLM',
          'input.value': '[{"role":"user","content":"Hi"}]',
          'output.value': 'Hello.',
        },
      },
      '044784e7c1865c2f1aced62684335dfd',
    ],
  ])('%j keeps its default id, although it is now read better', (event, id) => {
    expect(
      normalise(event, { place: 'here', time: 0, defaultUserId: 'anonymous' }).interaction.event_id,
    ).toBe(id);
  });

  it('the same traffic raises alerts with the same ids', async () => {
    expect(await observeAlertIds()).toEqual(fixture('ids.json').alerts);
  });
});
