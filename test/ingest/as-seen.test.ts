// Each case is a kind of log in which the plainest reading is not what the user asked or saw.
import { Readable } from 'node:stream';
import { expect, it } from 'vitest';
import { readInteractions } from '../../src/pipeline/ingest/files/interactions.js';
import { jsonLines } from '../support/scratch.js';
import { otlpSpan, said } from '../support/spans.js';

const [Q, A] = ['When does the ferry leave?', 'It leaves at noon.'];
const ASKED = { input_text: Q, output_text: A };
const BRIEF = { role: 'system', content: 'Be brief.' };

let clock = 0;
const span = (id, parentSpanId, attributes) => ({
  ...otlpSpan(id, attributes, { startTimeUnixNano: `${1772625600 + clock++}000000000` }),
  parentSpanId,
});
const step = (id, parent, kind, input, output, more = {}) =>
  span(id, parent, {
    'openinference.span.kind': kind,
    ...(input && { 'input.value': input, 'output.value': output }),
    ...more,
  });
const chat = (id, parent, question, reply, more = {}) =>
  span(id, parent, {
    'gen_ai.operation.name': 'chat',
    'gen_ai.input.messages': [said('user', question)],
    'gen_ai.output.messages': [
      typeof reply === 'string' ? said('assistant', reply) : { role: 'assistant', parts: [reply] },
    ],
    ...more,
  });
const agent = (id, parent, more) => span(id, parent, { 'gen_ai.operation.name': 'invoke_agent', ...more });
const observation = (id, type, input, output, more = {}) => ({
  id,
  trace_id: 't',
  type,
  input,
  output,
  tool_calls: [],
  parent_observation_id: 'root',
  start_time: 1772625600 + clock++,
  ...more,
});
const bedrock = (inputBodyJson) => ({
  schemaType: 'ModelInvocationLog',
  input: { inputBodyJson },
  output: { outputBodyJson: { text: A } },
});
const answered = (message) => ({ choices: [{ message: { role: 'assistant', ...message } }] });
const PICTURE = `data:image/png;base64,${'iVBORw0K'.repeat(9000)}`;

it.each([
  [
    "a guardrail's verdict",
    [step('call', '', 'LLM', Q, A), step('guard', '', 'GUARDRAIL'), step('check', 'guard', 'LLM', Q, 'safe')],
    ASKED,
  ],
  [
    "a sub-agent's answer",
    [
      agent('root', ''),
      span('tool', 'root', { 'gen_ai.operation.name': 'execute_tool' }),
      agent('sub', 'tool', { final_result: 'ferry times' }),
      chat('inner', 'sub', 'Write a query.', 'ferry times'),
      chat('call', 'root', Q, A),
    ],
    ASKED,
  ],
  [
    'a call in a tool that no model called',
    [step('tool', '', 'TOOL'), step('call', 'tool', 'LLM', Q, A)],
    ASKED,
  ],
  [
    'a reply that is a call to a tool',
    [
      agent('root', '', { final_result: '{"hour":12}' }),
      chat('call', 'root', Q, { type: 'tool_call', name: 'final_result', arguments: '{"hour": 12}' }),
    ],
    { input_text: Q, output_text: '{"hour":12}' },
  ],
  [
    'a filled-in prompt',
    [step('root', '', 'CHAIN', Q, A), step('call', 'root', 'LLM', `Timetable: noon. ${Q}`, A)],
    { ...ASKED, history: [{ role: 'system', content: `Timetable: noon. ${Q}` }] },
  ],
  [
    'a chain that was given an id',
    [step('root', '', 'CHAIN', 'ticket-7', A), step('call', 'root', 'LLM', Q, A)],
    ASKED,
  ],
  [
    'a user and lessons on other spans',
    [
      agent('root', '', {
        'ai.settings.context.userId': 'u1',
        'lessons.shown': ['a1'],
        'lessons.withheld': '["b2"]',
      }),
      chat('call', 'root', Q, A),
    ],
    { user_id: 'u1', lessons: { shown: ['a1'], withheld: ['b2'] } },
  ],
  [
    "the Langfuse SDK's version and tags",
    [
      chat('call', '', Q, A, {
        'langfuse.version': 'v7',
        'langfuse.trace.tags': ['vip'],
        'langfuse.trace.metadata.plan': '"pro"',
      }),
    ],
    { version: 'v7', tags: { vip: 'true', plan: 'pro' } },
  ],
  ["Langfuse's root span", [observation('root', 'SPAN', Q, A, { parent_observation_id: '' })], ASKED],
  [
    "Langfuse's own tool_calls",
    [
      observation('tool', 'TOOL', '{}', 'Noon', { name: 'timetable' }),
      observation('call', 'GENERATION', Q, A),
    ],
    { tool_calls: [{ name: 'timetable', result: 'Noon' }] },
  ],
  [
    "LangChain's own tags",
    [
      {
        id: 'r',
        run_type: 'llm',
        inputs: { input: Q },
        outputs: { generations: [[{ text: A }]] },
        tags: ['seq:step:2', 'vip'],
        extra: { metadata: { ls_provider: 'openai', stream: false, _type: 'chat', plan: 'pro' } },
      },
    ],
    { tags: expect.toSatisfy((tags) => Object.keys(tags).sort().join() === 'plan,vip') },
  ],
  [
    "Cohere's history",
    [
      bedrock({
        message: Q,
        preamble: 'Be brief.',
        chat_history: [{ role: 'CHATBOT', message: 'Hello.' }],
        documents: [{ snippet: 'Noon.' }],
      }),
    ],
    { ...ASKED, history: [BRIEF, { role: 'assistant', content: 'Hello.' }], documents: [{ text: 'Noon.' }] },
  ],
  ...[
    `<|begin_of_text|><|start_header_id|>system<|end_header_id|>\n\nBe brief.<|eot_id|><|start_header_id|>user<|end_header_id|>\n\n${Q}<|eot_id|><|start_header_id|>assistant<|end_header_id|>\n\n`,
    `<|im_start|>system\nBe brief.<|im_end|>\n<|im_start|>user\n${Q}<|im_end|>\n<|im_start|>assistant\n`,
    `<s>[INST] <<SYS>>\nBe brief.\n<</SYS>>\n\n${Q} [/INST]`,
  ].map((prompt) => [
    `the template ${prompt.slice(0, 12)}`,
    [bedrock({ prompt })],
    { ...ASKED, history: [BRIEF] },
  ]),
  [
    'a question about a template',
    [{ prompt: 'What is <|im_start|>user for?', response: A }],
    { input_text: 'What is <|im_start|>user for?' },
  ],
  [
    'a picture beside the text',
    [
      {
        request: { messages: [{ role: 'user', content: Q }] },
        response: answered({ content: null, images: [{ type: 'image_url' }] }),
      },
    ],
    { output_text: '[image]' },
  ],
  [
    'a picture in the text',
    [{ input_text: `See (${PICTURE})`, output_text: `![map](${PICTURE}) ${A}` }],
    { input_text: 'See ([image])', output_text: `[image] ${A}` },
  ],
  [
    "LiteLLM's spend log",
    [
      {
        call_type: 'acompletion',
        end_user: 'u1',
        messages: {},
        response: answered({ content: A }),
        proxy_server_request: { messages: [{ role: 'user', content: Q }] },
      },
    ],
    ASKED,
  ],
  [
    "Open WebUI's thinking",
    [
      {
        messages: [
          { role: 'user', content: Q },
          { role: 'assistant', content: `<details type="reasoning" done="true">Hm.</details>\n${A}` },
        ],
      },
    ],
    ASKED,
  ],
])('%s', async (_, rows, expected) => {
  const found = [];
  for await (const row of readInteractions(Readable.from([Buffer.from(jsonLines(rows))]), {
    defaultUserId: 'anonymous',
  }))
    if (row.kind !== 'passed_over') found.push(row.interaction ?? row.detail);
  expect(found).toMatchObject([expected]);
});
