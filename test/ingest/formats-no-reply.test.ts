import { describe, expect, it } from 'vitest';
import { A, call, candidate, chunk, Q, read, says, sse, user } from '../support/formats.js';
import { otlpSpan } from '../support/spans.js';

it('an empty reply that the model chose to give is judged', () => {
  expect(read(call({ content: [], stop_reason: 'end_turn' })).interaction.output_text).toBe('');
  expect(read({ prompt: Q, response: '', error: 'None' }).interaction.output_text).toBe('');
});

describe('an event is refused with its cause, and not scored as empty, for', () => {
  it.each([
    [{ messages: [user, says('<think>\nLet me')] }, 'only thinking'],
    [call({ choices: [{ message: says('', { reasoning_content: 'Hm.' }) }] }), 'only thinking'],
    [call({ object: 'response', output: [{ type: 'reasoning' }] }), 'holds no reply'],
    [
      call({ choices: [{ message: says(null), finish_reason: 'content_filter' }] }),
      'without a reply (content_filter)',
    ],
    [call({ promptFeedback: { blockReason: 'SAFETY' } }), 'without a reply (SAFETY)'],
    [call({ content: [], stop_reason: 'refusal' }), 'without a reply (refusal)'],
    [call(candidate([{ text: '' }], 'MAX_TOKENS')), 'without a reply (MAX_TOKENS)'],
    [call({ output: [says([])], incomplete_details: { reason: 'content_filter' } }), '(content_filter)'],
    [otlpSpan('s', { 'input.value': Q, 'output.value': '', 'llm.finish_reason': 'length' }), '(length)'],
    [
      { ...otlpSpan('s', { 'input.value': Q, 'output.value': 'It' }), status: { code: 2 } },
      'the call failed',
    ],
    [{ input: Q, output: says(null) }, 'has no content'],
    [{ prompt: Q, response: '', error: 'Timed out' }, 'the call failed'],
    [{ prompt: Q, response: { error: { message: 'Busy', code: 503 } } }, 'holds an error'],
    [{ conversations: [user, says(A), user, { from: 'pilot', value: A }] }, 'last speaker (pilot)'],
    [{ conversations: "[{'from': 'human', 'value': 'Hi'}]" }, 'is a Python list'],
    [call([chunk({ content: 'It' })]), 'the stream ends before'],
    [call(sse([chunk({ content: 'It' }), { error: { message: 'Overloaded' } }])), 'holds an error'],
    [
      { call_type: 'completion', end_user: '', status: 'failure', messages: [user], response: {} },
      'the call failed',
    ],
    [{ messages: [{ role: 'user', content: 'redacted-by-litellm' }, says(A)] }, 'hidden'],
    [
      otlpSpan('s', { 'openinference.span.kind': 'TOOL', 'input.value': Q, 'output.value': A }),
      'span of a tool',
    ],
    [
      { prompt: Q, question: 'Other', answer: A },
      'could be prompt or question. Choose one, as in FIELD_MAP=input_text=prompt',
    ],
    [
      { input: { city: 'Kiel', day: 1 }, output: A },
      '(it has city, day). Name it, as in FIELD_MAP=input_text=input.NAME',
    ],
    [
      { frage: Q, antwort: A },
      'Found frage, antwort. To read other names, set FIELD_MAP=input_text=NAME,output_text=NAME',
    ],
  ])('%j', (event, cause) => expect(read(event).detail).toContain(cause));
});
