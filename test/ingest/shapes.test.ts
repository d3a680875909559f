import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { decodeJson } from '../../src/contract/json.js';
import { readResult } from '../../src/contract/result.js';
import { systemPrompt } from '../../src/judges/llm/prompt.js';
import { DEFAULT_RUBRIC } from '../../src/judges/llm/rubric.js';
import { INTERACTION_FIELDS, parseFieldMap } from '../../src/pipeline/ingest/field-map.js';
import { normalise } from '../../src/pipeline/ingest/normalise.js';
import { documentedFormats } from '../support/manual.js';
import { chatSpan, otlpBatch, otlpSpan, said, splitOtlp } from '../support/spans.js';
import { resultOf } from '../support/store.js';

function read(event, fieldMap = undefined) {
  const decoded = decodeJson(Buffer.from(typeof event === 'string' ? event : JSON.stringify(event)));
  return decoded.kind === 'value'
    ? normalise(decoded.value, { place: 'here', time: Date.now(), defaultUserId: 'anonymous', fieldMap })
    : decoded;
}

const [Q, A, SYSTEM, TIME] = ['Is it raining?', 'Yes, lightly.', 'Be brief.', '2026-03-04T12:00:00.000Z'];
const SPAN = '00f067aa0ba902b7';
const IDS = { event_id: `t1-${SPAN}`, user_id: '42', model: 'm1', occurred_at: TIME };
const CLEAN = { ...IDS, input_text: Q, output_text: A, history: [{ role: 'system', content: SYSTEM }] };
const chat = (role, content) => ({ role, content });
const ASKED = [chat('system', SYSTEM), chat('user', Q)];
const OTEL = {
  'gen_ai.system_instructions': [{ type: 'text', content: SYSTEM }],
  'gen_ai.input.messages': [said('user', Q)],
  'gen_ai.output.messages': [
    {
      role: 'assistant',
      parts: [
        { type: 'reasoning', content: 'Hm.' },
        { type: 'text', content: A },
      ],
    },
  ],
};
const WHO = { 'gen_ai.response.model': 'm1', 'user.id': '42' };
const OPENAI = {
  id: `t1-${SPAN}`,
  created: 1772625600,
  model: 'm1',
  choices: [{ message: { role: 'assistant', content: A, refusal: null, tool_calls: null } }],
};

describe('each shape gives the same as the clean event', () => {
  it.each([
    [
      'camelCase, with a numeric id, empty and unknown fields',
      {
        eventId: `t1-${SPAN}`,
        userId: 42,
        model: 'm1',
        occurredAt: TIME,
        inputText: Q,
        outputText: A,
        history: CLEAN.history,
        sessionId: '',
        taskId: null,
        extra: { a: 1 },
      },
    ],
    [
      'a messages array',
      {
        ...IDS,
        messages: [
          chat('developer', [{ type: 'text', text: SYSTEM }]),
          chat('user', Q),
          chat('assistant', A),
        ],
      },
    ],
    ['an OpenAI call', { request: { model: 'alias', user: '42', messages: ASKED }, response: OPENAI }],
    [
      'an OpenAI call logged as text',
      { request: JSON.stringify({ user: '42', messages: ASKED }), response: JSON.stringify(OPENAI) },
    ],
    [
      'a call to the Responses API',
      {
        request: { user: '42', instructions: SYSTEM, input: Q },
        response: {
          id: `t1-${SPAN}`,
          created_at: 1772625600,
          model: 'm1',
          error: null,
          output: [
            { type: 'reasoning' },
            { type: 'message', role: 'assistant', content: [{ type: 'output_text', text: A }] },
          ],
        },
      },
    ],
    [
      'an Anthropic call',
      {
        occurred_at: TIME,
        request: {
          system: SYSTEM,
          metadata: { user_id: '42' },
          messages: [chat('user', [{ type: 'text', text: Q }])],
        },
        response: {
          id: `t1-${SPAN}`,
          model: 'm1',
          content: [
            { type: 'thinking', thinking: 'Hm.' },
            { type: 'text', text: A },
          ],
        },
      },
    ],
    ['an OTLP span', otlpSpan(SPAN, { ...OTEL, ...WHO })],
    [
      "an SDK's span, with messages as text",
      {
        context: { trace_id: '0xt1', span_id: `0x${SPAN}` },
        start_time: TIME,
        attributes: {
          ...Object.fromEntries(Object.entries(OTEL).map(([name, value]) => [name, JSON.stringify(value)])),
          ...WHO,
        },
      },
    ],
    [
      'an OpenInference span',
      otlpSpan(SPAN, {
        'openinference.span.kind': 'LLM',
        'llm.model_name': 'm1',
        'user.id': 42,
        'llm.input_messages.10.message.role': 'user',
        'llm.input_messages.10.message.contents.0.message_content.type': 'text',
        'llm.input_messages.10.message.contents.0.message_content.text': Q,
        'llm.input_messages.2.message.role': 'system',
        'llm.input_messages.2.message.content': SYSTEM,
        'llm.output_messages.0.message.role': 'assistant',
        'llm.output_messages.0.message.content': A,
      }),
    ],
    [
      'an OpenInference span with values alone',
      otlpSpan(SPAN, {
        'openinference.span.kind': 'LLM',
        ...WHO,
        'input.value': JSON.stringify({ messages: ASKED }),
        'output.value': JSON.stringify(OPENAI),
      }),
    ],
  ])('%s', (_, event) => {
    expect({ ...read(event), turns: undefined }).toEqual({
      kind: 'interaction',
      leftOut: [],
      interaction: read(CLEAN).interaction,
    });
  });

  it('any other JSON, by a field map, which leaves our own shape readable', () => {
    const map = parseFieldMap(
      'input_text=$.chat.q, outputText=chat.drafts[-1].text, event_id=trace.id.full, history=past',
    );
    const event = {
      ...IDS,
      event_id: null,
      'trace.id': { full: `t1-${SPAN}` },
      past: CLEAN.history,
      chat: { q: Q, drafts: [{ text: 'No.' }, { text: A }] },
    };
    expect([read(event, map), read(CLEAN, map)]).toEqual([read(CLEAN), read(CLEAN)]);
    expect(read({ chat: {} }, map).detail).toBe('input_text: nothing is at chat.q, where FIELD_MAP points');
    expect(() => parseFieldMap('{"question": "a"}')).toThrow('names question');
  });
});

describe('tools and images', () => {
  const expected = {
    input_text: `${Q}\n[image]`,
    output_text: '[tool call] alert({"level":2})',
    history: [chat('assistant', '[tool call] weather({"city":"Oslo"})'), chat('tool', 'rain')],
  };
  const openAiCall = (name, json) => ({
    role: 'assistant',
    content: null,
    tool_calls: [{ type: 'function', function: { name, arguments: json } }],
  });

  it.each([
    [
      'OpenAI',
      [
        chat('user', [
          { type: 'text', text: Q },
          { type: 'image_url', image_url: { url: 'data:AAAA' } },
        ]),
        openAiCall('weather', '{"city": "Oslo"}'),
        chat('tool', 'rain'),
        openAiCall('alert', '{"level":2}'),
      ],
    ],
    [
      'Anthropic',
      [
        chat('user', [
          { type: 'text', text: Q },
          { type: 'image', source: { data: 'AAAA' } },
        ]),
        chat('assistant', [{ type: 'tool_use', name: 'weather', input: { city: 'Oslo' } }]),
        chat('user', [{ type: 'tool_result', content: [{ type: 'text', text: 'rain' }] }]),
        chat('assistant', [{ type: 'tool_use', name: 'alert', input: { level: 2 } }]),
      ],
    ],
    [
      'OpenTelemetry',
      [
        {
          role: 'user',
          parts: [
            { type: 'text', content: Q },
            { type: 'blob', modality: 'image', content: 'AAAA' },
          ],
        },
        { role: 'assistant', parts: [{ type: 'tool_call', name: 'weather', arguments: { city: 'Oslo' } }] },
        { role: 'tool', parts: [{ type: 'tool_call_response', response: 'rain' }] },
        { role: 'assistant', parts: [{ type: 'tool_call', name: 'alert', arguments: { level: 2 } }] },
      ],
    ],
  ])(
    "in %s's messages become the same text, and a message that only calls a tool is skipped",
    async (_, messages) => {
      expect(read(messages).interaction).toMatchObject(expected);
      expect(await resultOf({ messages })).toMatchObject({ type: 'reflection_skipped', reason: 'tool_call' });
    },
  );
});

describe('what is ambiguous or too large', () => {
  it.each([
    [{ ...CLEAN, inputText: 'Other' }, 'input_text: is given twice'],
    [{ messages: ASKED }, "messages: does not end with the assistant's reply"],
    [{ messages: [chat('assistant', A)] }, 'no message from the user'],
    [
      { request: { messages: ASKED }, response: { choices: [...OPENAI.choices, ...OPENAI.choices] } },
      'holds 2 replies',
    ],
    [{ request: { messages: ASKED }, response: { error: { message: 'Overloaded' } } }, 'holds an error'],
    [
      otlpSpan('s', { 'openinference.span.kind': 'LLM', 'input.value': Q, 'output.value': '__REDACTED__' }),
      'hidden',
    ],
    [otlpSpan('s', WHO), 'content capture'],
    [otlpBatch(), 'TOPIC_OTLP'],
    [{ ...CLEAN, occurred_at: '03/04/2026 12:00' }, 'ambiguous'],
    [{ ...CLEAN, user_id: '9.00720E+15' }, 'lost digits'],
    [{ ...CLEAN, history: Array(10_001).fill(chat('user', '')) }, 'more than 10000 turns'],
    ['['.repeat(4_000_000), 'nested more than 100'],
    [`[${'{},'.repeat(2_000_000)}{}]`, 'more than 200000 objects'],
  ])('is refused by name: %#', (event, detail) => {
    expect(read(event).detail).toContain(detail);
  });
});

describe('numbers', () => {
  it('keep every digit of a 64-bit id, and leave text alone', () => {
    const json =
      '{"event_id": 18446744073709551615, "user_id":-9007199254740993, "occurred_at": 1772625600250000001, "input_text": "a \\" : 18446744073709551615 {[", "output_text": "\\\\", "context": {"x": 0.12345678901234567}}';
    expect(read(json).interaction).toMatchObject({
      event_id: '18446744073709551615',
      user_id: '-9007199254740993',
      occurred_at: '2026-03-04T12:00:00.250Z',
      input_text: 'a " : 18446744073709551615 {[',
      context: { x: 0.12345678901234566 },
    });
  });
});

describe('an OTLP batch', () => {
  it("gives one interaction for each turn, and says why it passed over the rest, the judge's own calls among them", () => {
    const ownPrompt = systemPrompt(DEFAULT_RUBRIC);
    const instructed = { 'gen_ai.system_instructions': ownPrompt };
    const { events, skipped } = splitOtlp(
      otlpBatch(
        otlpSpan('http', { 'http.route': '/chat' }),
        otlpSpan('agent', { ...OTEL, 'gen_ai.operation.name': 'invoke_agent' }),
        chatSpan('tool', Q, { role: 'assistant', parts: [{ type: 'tool_call', name: 'weather' }] }),
        { ...chatSpan('final', Q, A, { startTimeUnixNano: '1772625601000000000' }), parentSpanId: 'agent' },
        { ...chatSpan('draft', Q, 'Perhaps.'), parentSpanId: 'agent' },
        chatSpan('other', Q, A, { traceId: 't2' }),
        otlpSpan('judge', { ...OTEL, ...instructed }, { traceId: 't3' }),
        otlpSpan('bare', { 'gen_ai.operation.name': 'chat' }),
      ),
    );
    expect(events).toMatchObject([
      { event_id: 't1-final', app: 'shop', output_text: A },
      { event_id: 't2-other' },
    ]);
    expect(skipped).toEqual([
      'not_a_model_call',
      'not_a_model_call',
      'tool_call',
      'superseded',
      'no_conversation',
      'own_traffic',
    ]);
  });
});

describe('no input', () => {
  const SEEDED = { seed: 20260304, numRuns: 4000 };
  const KEYS = [
    ...INTERACTION_FIELDS,
    ...'role content parts type text tool_calls function name choices message output attributes key value resourceSpans scopeSpans spans toString __proto__ constructor'.split(
      ' ',
    ),
    ...Object.keys(OTEL),
  ];
  const anything = fc
    .jsonValue({ maxDepth: 2, stringUnit: 'binary' })
    .chain((value) =>
      fc.constantFrom(
        value,
        value,
        { toString: 1 },
        [{ toString: 1 }],
        'user',
        'tool_use',
        'constructor',
        '\ud800\0',
      ),
    );
  const SAMPLES = [
    CLEAN,
    { messages: [...ASKED, chat('assistant', [{ type: 'text', text: A }])] },
    { request: { messages: ASKED }, response: OPENAI },
    otlpSpan('s1', OTEL),
    otlpBatch(chatSpan('s', Q, A)),
    ...documentedFormats().map(([, example]) => example),
  ];

  /** A real shape with some of its members replaced, which gets further in than noise does. */
  function mutated(sample, changes) {
    const copy = structuredClone(sample);
    for (const [steps, key, value] of changes) {
      let at = copy;
      for (const step of steps) {
        const children = Object.values(at).filter((child) => typeof child === 'object' && child !== null);
        at = children[step % children.length] ?? at;
      }
      const name =
        (typeof key === 'number'
          ? Object.keys(at)[key % Object.keys(at).length]
          : Array.isArray(at)
            ? 0
            : key) ?? 0;
      Object.defineProperty(at, name, {
        value: structuredClone(value),
        enumerable: true,
        configurable: true,
        writable: true,
      });
    }
    return copy;
  }

  it('crashes the decoder, or gives a result that cannot be read back', async () => {
    const changes = fc.array(
      fc.tuple(
        fc.array(fc.nat(9), { maxLength: 14, size: 'max' }),
        fc.oneof(fc.nat(9), fc.constantFrom(...KEYS)),
        anything,
      ),
      { maxLength: 3 },
    );
    const outcomes = new Set();
    await fc.assert(
      fc.asyncProperty(fc.constantFrom(...SAMPLES), changes, async (sample, some) => {
        const event = JSON.parse(JSON.stringify(mutated(sample, some)));
        splitOtlp(event);
        const { kind } = read(event);
        outcomes.add(kind);
        if (kind === 'interaction')
          expect(readResult(JSON.parse(JSON.stringify(await resultOf(event)))).kind).toBe('result');
      }),
      SEEDED,
    );
    expect([...outcomes].sort()).toEqual(['interaction', 'invalid']);
  });

  it('of raw bytes crashes it either', () => {
    fc.assert(
      fc.property(
        fc.uint8Array(),
        (bytes) => void expect(['value', 'unreadable']).toContain(decodeJson(bytes).kind),
      ),
      SEEDED,
    );
  });
});
