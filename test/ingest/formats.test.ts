import { describe, expect, it } from 'vitest';
import { parseFieldMap } from '../../src/pipeline/ingest/field-map.js';
import { normalise } from '../../src/pipeline/ingest/normalise.js';
import {
  A,
  call,
  candidate,
  chunk,
  delta,
  invocation,
  Q,
  read,
  says,
  sse,
  user,
} from '../support/formats.js';
import { documentedFormats } from '../support/manual.js';
import { otlpSpan } from '../support/spans.js';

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
