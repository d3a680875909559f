import { describe, expect, it } from 'vitest';
import { parseFieldMap } from '../../src/contract/field-map.js';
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
const invocation = (inputBodyJson, outputBodyJson) => ({
  schemaType: 'ModelInvocationLog',
  input: { inputBodyJson },
  output: { outputBodyJson },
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
    [
      "Gemini's parts that split a word",
      call(candidate([{ text: 'It lea' }, { text: 'ves at noon.' }], 'STOP')),
    ],
    [
      "tags in Bedrock's text",
      call({ output: { message: says([{ text: `<thinking> SECRET </thinking>\n${A}` }]) } }),
    ],
    [
      'a thought and a solution',
      {
        messages: [
          user,
          says(
            `<|begin_of_thought|>\nSECRET\n<|end_of_thought|>\n<|begin_of_solution|>\n${A}\n<|end_of_solution|>`,
          ),
        ],
      },
    ],
    [
      "the Responses API's commentary and its list of tools",
      call({
        output: [
          { type: 'mcp_list_tools' },
          says('SECRET', { phase: 'commentary' }),
          says(A, { phase: 'final_answer' }),
        ],
      }),
    ],
    [
      "the lines of Mistral's stream",
      call(
        [
          chunk({ content: [{ type: 'thinking' }, { type: 'text', text: 'It ' }] }),
          chunk({ content: 'leaves at noon.' }, 'stop'),
        ].map((event) => `data: ${JSON.stringify(event)}`),
      ),
    ],
    [
      "Llama's stream on Bedrock",
      invocation({ prompt: Q }, [
        { generation: 'It leaves' },
        { generation: ' at noon.', stop_reason: 'stop' },
      ]),
    ],
    ['Titan on Bedrock', invocation({ inputText: Q }, { results: [{ outputText: A }] })],
    ['a choice in place of its message', { input: Q, output: { index: 0, message: says(A) } }],
    [
      "an event of Google's agent kit",
      { input: { new_message: user }, output: { content: { parts: [{ text: A }] }, usage_metadata: {} } },
    ],
    [
      "LangChain's result of a call",
      { inputs: Q, outputs: { generations: [[{ text: A, message: { type: 'ai', content: A } }]] } },
    ],
    [
      "a row of Phoenix's data frame",
      {
        'context.span_id': 's',
        span_kind: 'LLM',
        'attributes.input.value': Q,
        'attributes.llm.output_messages': null,
        'attributes.output.value': A,
      },
    ],
    [
      'a span with a time in two parts',
      {
        ...otlpSpan('s', { 'input.value': Q, 'output.value': A }),
        startTimeUnixNano: undefined,
        startTime: [1772625600, 5],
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
    'Mistral writes [TOOL_CALLS] before {"a": 1} and the like.',
  ])('the text %j, which stays whole', (text) =>
    expect(read({ messages: [user], response: text }).interaction.output_text).toBe(text),
  );
});

describe('a reply that stands beside its conversation', () => {
  const conversations = [
    { from: 'human', value: 'Hi' },
    { from: 'gpt', value: 'Hello.' },
    { from: 'human', value: Q },
  ];
  const contents = conversations.map(({ from, value }) => ({
    role: from === 'gpt' ? 'model' : 'user',
    parts: [{ text: value }],
  }));
  const lastTurn = { input_text: Q, output_text: A };

  it.each([
    { contents, ...candidate([{ text: A }], 'STOP') },
    { contents, response: candidate([{ text: A }], 'STOP') },
    { conversations, response: A },
    { conversations, answer: A },
    { conversations, chosen: { from: 'gpt', value: A } },
  ])('is judged in place of the turn before it, in %j', (event) => {
    expect(read(event).interaction).toMatchObject({
      ...lastTurn,
      history: [{ content: 'Hi' }, { content: 'Hello.' }],
    });
  });

  it('is ambiguous in a preference pair, which the suggested FIELD_MAP settles', () => {
    const pair = {
      conversations,
      chosen: { from: 'gpt', value: A },
      rejected: { from: 'gpt', value: 'No.' },
    };
    const [, suggestion] = /chosen or rejected.*FIELD_MAP=(.*)/.exec(read(pair).detail);
    const arrival = {
      place: 'here',
      time: 0,
      defaultUserId: 'anonymous',
      fieldMap: parseFieldMap(suggestion),
    };
    expect(normalise(pair, arrival).interaction).toMatchObject(lastTurn);
  });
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
      "Gemini's one message for a whole turn",
      [
        {
          role: 'model',
          parts: [
            { functionCall: { name: 'find', args: ARGUMENTS } },
            { functionResponse: { response: RESULT } },
            { text: A },
          ],
        },
      ],
      false,
    ],
    [
      "LangChain's content blocks",
      [
        { type: 'ai', content: [{ type: 'tool_call', name: 'find', args: ARGUMENTS }] },
        { type: 'tool', content: RESULT },
        says(A),
      ],
      false,
    ],
    [
      "Langfuse's handler, which lists a call twice",
      [
        says([{ type: 'tool_use', name: 'find', input: ARGUMENTS }], {
          tool_calls: [{ name: 'find', args: ARGUMENTS }],
        }),
        { role: 'tool', content: RESULT },
        says(A),
      ],
      false,
    ],
    [
      "tags in the user's turn",
      [
        says(`<tool_call>{"name": "find", "arguments": ${json}}</tool_call>`),
        { role: 'user', content: `<tool_response>\n${RESULT}\n</tool_response>` },
        says(A),
      ],
      false,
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

  it('any order, by name, where there are no ids', () => {
    const calls = ['a', 'b', 'b'].map((name) => ({ functionCall: { name } }));
    const results = ['b', 'b', 'a'].map((name, at) => ({
      functionResponse: { name, response: `${name}${at}` },
    }));
    const { tool_calls } = read([
      user,
      { role: 'model', parts: calls },
      { parts: results },
      says(A),
    ]).interaction;
    expect(tool_calls.map(({ name, result }) => `${name} ${result}`)).toEqual(['a a2', 'b b0', 'b b1']);
  });

  it('a hosted search, whose call is no part of the reply', () => {
    const output = [{ type: 'web_search_call', action: { query: 'ferry' } }, { type: 'reasoning' }, says(A)];
    expect(read(call({ output })).interaction).toMatchObject({
      output_text: A,
      tool_calls: [{ arguments: '{"query":"ferry"}' }],
    });
  });
});

it.each([
  [[{ toolCallId: '1', toolName: 'find', input: '{}' }]],
  [{ tool_calls: [{ type: 'function', function: { name: 'find' } }] }],
  [{ type: 'ai', content: '', invalid_tool_calls: [{ name: 'find', args: '{' }] }],
  [[{ type: 'mcp_approval_request', name: 'find' }]],
  ['<tool_call>\n<function=find>\n</function>\n</tool_call>'],
  ["<tool_call>{'name': 'find'}</tool_call>"],
  ['[TOOL_CALLS] [{"name": "find", "arguments": {}}]'],
  ['[TOOL_CALLS]find[ARGS]{"port": "Kiel"}[TOOL_CALLS]find{}'],
])('the output %j is a tool call, and not a reply', (output) => {
  expect(read({ input: Q, output }).interaction.output_text).toMatch(/^\[tool call\] find\(/);
});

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
