import { describe, expect, it } from 'vitest';
import { A, Q, read } from '../support/formats.js';

describe('an optional field', () => {
  const withFields = (fields) => read({ input_text: Q, output_text: A, ...fields });

  it('is read in its usual forms, and stays out of the id', () => {
    const { interaction } = withFields({
      documents: [
        'Plain.',
        { id: 7, text: 'Numbered.' },
        { content: { text: 'From Bedrock.' } },
        { page_content: 'From LangChain.', metadata: { source: 'a.md' } },
      ],
      lessons: '{"shown": ["a1"]}',
      Date: '2026-03-04',
      Time: '09:30',
    });
    expect(interaction).toMatchObject({
      event_id: withFields({}).interaction.event_id,
      occurred_at: '2026-03-04T09:30:00.000Z',
      documents: [
        { id: null, text: 'Plain.' },
        { id: '7', text: 'Numbered.' },
        { id: null, text: 'From Bedrock.' },
        { id: 'a.md', text: 'From LangChain.' },
      ],
      lessons: { shown: ['a1'], withheld: [] },
    });
  });

  it.each(['2026/03/04', '4 Mar 2026', 'March 4, 2026 0:00', 'Wed, 04 Mar 2026 01:00:00 +0100'])(
    'may spell the time %s',
    (timestamp) => {
      expect(withFields({ timestamp }).interaction.occurred_at).toBe('2026-03-04T00:00:00.000Z');
    },
  );

  it('never rejects an event, but is reported', () => {
    const { interaction, leftOut } = withFields({
      documents: [3, 'Kept.'],
      tool_calls: 2,
      lessons: ['a'],
      timestamp: '3/4/2026',
      time: 1.5,
    });
    expect(interaction).toMatchObject({
      documents: [{ text: 'Kept.' }],
      tool_calls: [],
      occurred_at_defaulted: true,
    });
    expect(leftOut.map(({ field }) => field)).toEqual(['occurred_at', 'documents', 'tool_calls', 'lessons']);
  });
});
