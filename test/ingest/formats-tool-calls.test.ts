import { describe, expect, it } from 'vitest';
import { onTheWire } from '../../src/pipeline/ingest/normalise.js';
import { A, call, Q, read, says, user } from '../support/formats.js';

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
