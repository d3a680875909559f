import { describe, expect, it } from 'vitest';
import { normalise } from '../../src/pipeline/ingest/normalise.js';

const read = (event) => normalise(event, { place: 'here', time: Date.now(), defaultUserId: 'anonymous' });
const ASKED = [{ role: 'user', content: 'What colour is grass?' }];
const call = (response, messages = ASKED) => ({ request: { messages }, response });
const chose = (message, rest = {}) => call({ choices: [{ message }], ...rest });
const text = (words, rest = {}) => ({ type: 'text', text: words, ...rest });

describe('a logged call', () => {
  it.each([
    ['a spoken reply', chose({ content: null, audio: { data: 'AAAA', transcript: 'Green.' } }), 'Green.'],
    ['a refusal beside empty content', chose({ content: '', refusal: 'I cannot say.' }), 'I cannot say.'],
    ['an empty reply', chose({ content: '', refusal: null }), ''],
    [
      'a custom tool',
      chose({ content: null, tool_calls: [{ type: 'custom', custom: { name: 'run', input: 'ls' } }] }),
      '[tool call] run(ls)',
    ],
    [
      'citations',
      call({ content: [text('It says '), text('green', { citations: [] }), text('.')] }),
      'It says green.',
    ],
    [
      'a prefilled reply',
      call({ content: [text(' green.')] }, [...ASKED, { role: 'assistant', content: 'It is' }]),
      'It is green.',
    ],
    ['our own reply beside the messages', { messages: ASKED, output_text: 'Green.' }, 'Green.'],
    ['empty text columns', { input_text: null, output_text: '', ...chose({ content: 'Green.' }) }, 'Green.'],
  ])('with %s is read', (_, event, output_text) => {
    expect(read(event).interaction).toMatchObject({ input_text: ASKED[0].content, output_text, history: [] });
  });

  it('that has not finished is refused, not scored as empty', () => {
    expect(read(call({ status: 'queued', output: [] })).detail).toContain('response.status: is queued');
  });

  it("takes the response's id only if that is long enough to be unique", () => {
    const idOf = (id, content) => read(chose({ content }, { id, created: 1772625600 })).interaction.event_id;
    expect(idOf('chatcmpl-B9MBs8CjcvOU2jLn4n570S5qMJKcT', 'Green.')).toBe(
      'chatcmpl-B9MBs8CjcvOU2jLn4n570S5qMJKcT',
    );
    expect(idOf('chatcmpl-417', 'Green.')).not.toBe(idOf('chatcmpl-417', 'Brown.'));
    expect(idOf('chatcmpl-417', 'Green.')).toBe(idOf('chatcmpl-417', 'Green.'));
  });
});
