import { describe, expect, it } from 'vitest';
import { normalise, onTheWire } from '../../src/ingest/normalise.js';
import { documentedFormats } from '../support/manual.js';
import { otlpSpan } from '../support/spans.js';

const read = (event) => normalise(event, { place: 'here', time: Date.now(), defaultUserId: 'anonymous' });
const [Q, A] = ['Is the ferry on time?', 'It leaves at noon.'];
const user = { role: 'user', content: Q };
const says = (content, rest = {}) => ({ role: 'assistant', content, ...rest });
const call = (response, request = { messages: [user] }) => ({ request, response });
const sse = (events) => events.map((event) => `event: x\r\ndata: ${JSON.stringify(event)}\r\n\r\n`).join('');
const chunk = (delta, finish_reason = null) => ({ choices: [{ index: 0, delta, finish_reason }] });
const candidate = (parts, finishReason) => ({
  candidates: [{ content: { role: 'model', parts }, finishReason }],
});
const delta = (index, delta) => ({ type: 'content_block_delta', index, delta });

describe("the manual's example of", () => {
  it('every format is there', () => expect(documentedFormats().length).toBeGreaterThan(20));
  it.each(documentedFormats())('%s is read', (_, example) => {
    expect(read(example).interaction).toMatchObject({ input_text: 'Hi', output_text: 'Hello.', history: [] });
  });
});

describe('the reply is only what the user saw, in', () => {
  it.each([
    ['think tags', { messages: [user, says(`<think>\nSECRET\n</think>\n\n${A}`)] }],
    ['a closing think tag', { prompt: Q, completion: `SECRET.</think>${A}` }],
    [
      "gpt-oss's channels",
      {
        messages: [
          user,
          says(
            `<|channel|>analysis<|message|>SECRET<|end|><|start|>assistant<|channel|>final<|message|>${A}<|return|>`,
          ),
        ],
      },
    ],
    [
      "Gemini's Python SDK",
      call(
        {
          candidates: [
            {
              content: {
                parts: [
                  { text: 'SECRET', thought: true, function_call: null },
                  { text: A, thought: null },
                ],
              },
              finish_reason: 'STOP',
            },
          ],
        },
        { contents: [Q] },
      ),
    ],
    [
      "Gemini's stream",
      call(
        sse([
          candidate([{ text: 'SECRET', thought: true }]),
          candidate([{ text: 'It leaves' }]),
          candidate([{ text: ' at noon.' }], 'STOP'),
        ]),
        { contents: [{ parts: [{ text: Q }] }] },
      ),
    ],
    [
      "OpenAI's stream",
      call(
        `${sse([{ choices: [] }, chunk({ reasoning_content: 'SECRET' }), chunk({ content: 'It leaves' }), chunk({ content: ' at noon.' })])}data: [DONE]\n\n`,
      ),
    ],
    [
      "the Responses API's stream",
      call([
        { type: 'response.created', response: { output: [] } },
        { type: 'response.output_item.done', item: says(A) },
        { type: 'response.completed', response: { output: [] } },
      ]),
    ],
    [
      "Anthropic's stream",
      call([
        { type: 'message_start', message: { content: [] } },
        { type: 'content_block_start', index: 0, content_block: { type: 'thinking' } },
        delta(0, { thinking: 'SECRET' }),
        delta(1, { text: A }),
        { type: 'message_stop' },
      ]),
    ],
    [
      "Bedrock's stream",
      call([
        { messageStart: {} },
        { contentBlockDelta: { contentBlockIndex: 0, delta: { reasoningContent: { text: 'SECRET' } } } },
        { contentBlockDelta: { contentBlockIndex: 1, delta: { text: A } } },
        { messageStop: { stopReason: 'end_turn' } },
      ]),
    ],
    [
      "Ollama's stream",
      call(
        [says('', { thinking: 'SECRET' }), says(A)]
          .map((message, at) => JSON.stringify({ model: 'm', message, done: at === 1 }))
          .join('\n'),
      ),
    ],
    [
      'a batch job',
      {
        request: { body: { messages: [user] } },
        response: { status_code: 200, body: { choices: [{ message: says(A) }] } },
      },
    ],
    [
      'a serialised LangChain run',
      {
        inputs: { messages: [[{ lc: 1, id: ['HumanMessage'], kwargs: { content: Q } }]] },
        outputs: { output: { type: 'ai', data: { content: A } } },
      },
    ],
    [
      'a traced function',
      {
        id: 't',
        projectId: 'p',
        timestamp: 1772625600,
        input: { args: [], kwargs: { question: Q, k: 3 } },
        output: JSON.stringify(A),
      },
    ],
    [
      'ShareGPT with a last question',
      {
        conversations: [
          { from: 'human', value: Q },
          { from: 'gpt', value: A },
          { from: 'human', value: 'SECRET' },
        ],
      },
    ],
    ['a row of a spreadsheet', { Question: Q, 'Actual Output': A, input: '' }],
  ])('%s', (_, event) => {
    const { interaction, detail } = read(event);
    expect([detail, interaction]).toMatchObject([undefined, { input_text: Q, output_text: A, history: [] }]);
  });

  it.each([
    'Close it with `</think>`, as in\n```\n</think>\n```',
    '<think> is the tag that opens it.',
    '{"content": "Noon", "choices": ["a"]}',
    'data: is the prefix.',
  ])('the text %j, which stays whole', (text) =>
    expect(read({ messages: [user], response: text }).interaction.output_text).toBe(text),
  );
});

describe('each tool call is paired with its result, in', () => {
  const [ARGUMENTS, RESULT] = [{ port: 'Kiel' }, 'no such port'];
  const json = JSON.stringify(ARGUMENTS);
  it.each([
    [
      'OpenAI',
      [
        says(null, { tool_calls: [{ id: '1', function: { name: 'find', arguments: json } }] }),
        { role: 'tool', content: RESULT },
        says(A),
      ],
      false,
    ],
    [
      "Anthropic's own tools",
      [
        says([
          { type: 'text', text: 'I will look.' },
          { type: 'server_tool_use', name: 'find', input: ARGUMENTS },
          { type: 'web_search_tool_result', content: RESULT, is_error: true },
          { type: 'text', text: A },
        ]),
      ],
      true,
    ],
    [
      'Bedrock',
      [
        says([{ toolUse: { toolUseId: '1', name: 'find', input: ARGUMENTS } }]),
        {
          role: 'user',
          content: [{ toolResult: { toolUseId: '1', content: [{ text: RESULT }], status: 'error' } }],
        },
        says([{ text: A }]),
      ],
      true,
    ],
    [
      'Gemini',
      [
        { role: 'model', parts: [{ functionCall: { name: 'find', args: ARGUMENTS } }] },
        { role: 'user', parts: [{ functionResponse: { response: RESULT } }] },
        says(A),
      ],
      false,
    ],
    [
      'LangChain',
      [
        { type: 'ai', content: '', tool_calls: [{ id: '1', name: 'find', args: ARGUMENTS }] },
        { type: 'tool', content: RESULT, status: 'error' },
        { type: 'ai', content: A },
      ],
      true,
    ],
    [
      'the AI SDK 4',
      [
        says(A, {
          toolInvocations: [{ state: 'result', toolName: 'find', args: ARGUMENTS, result: RESULT }],
        }),
      ],
      false,
    ],
    [
      'the AI SDK 5',
      [
        {
          role: 'assistant',
          parts: [
            { type: 'tool-find', state: 'output-error', input: ARGUMENTS, errorText: RESULT },
            { type: 'source-url' },
            { type: 'text', text: A },
          ],
        },
      ],
      true,
    ],
    [
      "the AI SDK's model messages",
      [
        says([{ type: 'tool-call', toolName: 'find', input: ARGUMENTS }]),
        { role: 'tool', content: [{ type: 'tool-result', output: { type: 'error-text', value: RESULT } }] },
        says(A),
      ],
      true,
    ],
    [
      'tags',
      [
        { from: 'gpt', value: `<tool_call>\n{"name": "find", "arguments": ${json}}\n</tool_call>` },
        { from: 'observation', value: RESULT },
        { from: 'gpt', value: A },
      ],
      false,
    ],
  ])('%s, also after a trip through the input topic', (_, messages, failed) => {
    const { interaction } = read({ event_id: 'e', occurred_at: 1772625600, messages: [user, ...messages] });
    expect(interaction).toMatchObject({
      input_text: Q,
      output_text: A,
      tool_calls: [{ name: 'find', arguments: json, result: RESULT, failed }],
    });
    const sent = JSON.parse(onTheWire(interaction, undefined));
    expect(read(sent).interaction).toEqual(interaction);
    expect('tool_calls' in sent).toBe(failed);
  });

  it('any order, and only for the present turn', () => {
    const calls = (...ids) =>
      says(null, { tool_calls: ids.map((id) => ({ id, function: { name: id, arguments: '{}' } })) });
    const result = (id) => ({ role: 'tool', tool_call_id: id, content: `of ${id}` });
    const { tool_calls } = read([
      user,
      calls('old'),
      result('old'),
      user,
      calls('a', 'b'),
      result('b'),
      result('a'),
      says(A),
    ]).interaction;
    expect(tool_calls.map(({ name, result }) => `${name} ${result}`)).toEqual(['a of a', 'b of b']);
  });

  it('a hosted search, whose call is no part of the reply', () => {
    const output = [{ type: 'web_search_call', action: { query: 'ferry' } }, { type: 'reasoning' }, says(A)];
    expect(read(call({ output })).interaction).toMatchObject({
      output_text: A,
      tool_calls: [{ arguments: '{"query":"ferry"}' }],
    });
  });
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

describe('an optional field', () => {
  const withFields = (fields) => read({ input_text: Q, output_text: A, ...fields });

  it('is read in its usual forms, and stays out of the id', () => {
    const { interaction } = withFields({
      documents: [
        'Plain.',
        { id: 7, text: 'Numbered.' },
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
