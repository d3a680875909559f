import { createReadStream } from 'node:fs';
import { Readable } from 'node:stream';
import { describe, expect, it } from 'vitest';
import { readInteractions } from '../../src/pipeline/ingest/files/interactions.js';
import { decodeOtlp } from '../../src/pipeline/ingest/spans/otlp-protobuf.js';
import { jsonLines } from '../support/scratch.js';
import { otlpBatch, otlpSpan, PROTOBUF_BATCH, splitOtlp } from '../support/spans.js';

async function rowsIn(source) {
  const rows = [];
  const bytes = typeof source === 'string' ? Readable.from([Buffer.from(source)]) : source;
  for await (const row of readInteractions(bytes, { defaultUserId: 'anonymous' }))
    rows.push(row.interaction ?? row.reason ?? row.detail);
  return rows;
}

const [Q, A] = ['Is the ferry on time?', 'It leaves at noon.'];
let clock = 0;
const step = (id, kind, input, output, rest = {}, traceId = 't1') => ({
  ...otlpSpan(
    id,
    {
      'openinference.span.kind': kind,
      'input.value': input,
      ...(output && { 'output.value': output }),
      ...rest,
    },
    { traceId, startTimeUnixNano: `${1772625600 + clock++}000000000` },
  ),
  parentSpanId: id === 'root' ? '' : 'root',
});
const found = (name, text) => ({ [`${name}.0.document.id`]: 'd', [`${name}.0.document.content`]: text });
const TURN = [
  step('root', 'AGENT', JSON.stringify({ question: Q }), JSON.stringify({ answer: A, sources: 1 }), {
    'session.id': 's1',
  }),
  step('rewrite', 'LLM', `Rewrite: ${Q}`, 'ferry timetable'),
  step('search', 'RETRIEVER', 'ferry', '', found('retrieval.documents', 'Buses.')),
  step('rank', 'RERANKER', 'ferry', '', found('reranker.output_documents', 'Ferries leave at noon.')),
  { ...step('tool', 'TOOL', '{}', '', { 'tool.name': 'delays' }), status: { code: 2, message: 'Timed out' } },
  { ...step('failed', 'LLM', Q, ''), status: { code: 2 } },
  step('answer', 'LLM', Q, A),
  step('guard', 'LLM', `Is this safe? ${A}`, 'safe'),
];
const REPLY = {
  event_id: 't1-answer',
  output_text: A,
  session_id: 's1',
  documents: [{ id: 'd', text: 'Ferries leave at noon.' }],
  tool_calls: [{ name: 'delays', arguments: '{}', result: 'Timed out', failed: true }],
};
const repliesIn = (rows) => rows.filter((row) => typeof row === 'object');

describe("an agent's turn is one interaction, with its evidence,", () => {
  it('in a batch', () => expect(splitOtlp(otlpBatch(...TURN)).events).toMatchObject([REPLY]));

  it('in a file, in any order and among other traces', async () => {
    const other = step('only', 'LLM', 'Hi', 'Hello.', {}, 't2');
    const rows = await rowsIn(jsonLines([...TURN.slice(4).reverse(), other, otlpBatch(...TURN.slice(0, 4))]));
    expect(repliesIn(rows)).toMatchObject([{ event_id: 't2-only' }, REPLY]);
    expect(
      rows
        .filter((row) => typeof row === 'string')
        .sort()
        .join(),
    ).toBe(`failed_call,${'not_a_model_call,'.repeat(4)}superseded,superseded`);
  });

  it("from the agent's own span if no call wrote the reply", async () => {
    expect(repliesIn(await rowsIn(jsonLines(TURN.slice(0, 6))))).toMatchObject([
      { ...REPLY, event_id: 't1-root', input_text: Q },
    ]);
  });

  it("in LangChain's runs", async () => {
    const run = (id, run_type, inputs, outputs) => ({
      id,
      run_type,
      inputs,
      outputs,
      trace_id: 'root',
      parent_run_id: id === 'root' ? null : 'root',
      session_id: 'project',
      extra: { metadata: { thread_id: 's1' } },
    });
    const runs = [
      run('root', 'chain', { input: Q }, { output: A }),
      run('search', 'retriever', { query: Q }, { documents: [{ page_content: 'Noon.' }] }),
      run('tool', 'tool', { input: 'Kiel' }, { output: 'No delay.' }),
      run('answer', 'llm', { messages: [[{ type: 'human', content: Q }]] }, { generations: [[{ text: A }]] }),
    ];
    expect(repliesIn(await rowsIn(jsonLines(runs)))).toMatchObject([
      {
        event_id: 'answer',
        output_text: A,
        session_id: 's1',
        documents: [{ text: 'Noon.' }],
        tool_calls: [{ result: 'No delay.' }],
      },
    ]);
  });

  it("with the documents of OpenLLMetry's retriever", () => {
    const search = otlpSpan('search', {
      'gen_ai.operation.name': 'vector_db_retrieve',
      'traceloop.entity.output': '{"documents": [{"page_content": "Noon."}]}',
    });
    expect(splitOtlp(otlpBatch(search, TURN[6])).events).toMatchObject([{ documents: [{ text: 'Noon.' }] }]);
  });

  it("in Langfuse's traces and observations", async () => {
    const part = (id, type, name, input, output) => ({
      id,
      trace_id: 't',
      type,
      name,
      input,
      output,
      start_time: 1772625600 + id,
    });
    const rows = await rowsIn(
      jsonLines([
        { id: 't', project_id: 'p', timestamp: 1772625600, user_id: 'u1', input: Q, output: A },
        part(1, 'SPAN', 'retrieve', 'ferry', { documents: ['Ferries leave at noon.'] }),
        { ...part(2, 'GENERATION', 'answer', Q, A), id: 'g', user_id: null },
      ]),
    );
    expect(repliesIn(rows)).toMatchObject([
      { event_id: 'g', user_id: 'u1', documents: [{ text: 'Ferries leave at noon.' }] },
    ]);
  });
});

it('a turn that failed has no reply, although a call inside it succeeded', () => {
  const root = { ...step('root', 'CHAIN', Q, ''), status: { code: 2 } };
  expect(splitOtlp(otlpBatch(root, TURN[1], TURN[5])).events).toEqual([]);
});

it("an SDK's own span inside a call is passed over", async () => {
  const inner = { ...otlpSpan('sdk', { 'gen_ai.operation.name': 'chat' }), parentSpanId: 'answer' };
  expect(await rowsIn(jsonLines([inner, TURN[6]]))).toMatchObject(['superseded', { output_text: A }]);
});

it('a call that OpenInference lists twice is one call', () => {
  const asked = {
    'llm.input_messages.0.message.role': 'user',
    'llm.input_messages.0.message.content': Q,
    'llm.input_messages.1.message.role': 'assistant',
    'llm.input_messages.1.message.contents.0.message_content.type': 'tool_use',
    'llm.input_messages.1.message.contents.0.tool_call.function.name': 'find',
    'llm.input_messages.1.message.tool_calls.0.tool_call.function.name': 'find',
    'llm.output_messages.0.message.role': 'assistant',
    'llm.output_messages.0.message.content': A,
  };
  expect(splitOtlp(otlpBatch(step('answer', 'LLM', Q, A, asked))).events).toMatchObject([
    { history: [{ content: '[tool call] find()' }] },
  ]);
});

it('a call without its content is reported, and not passed over', async () => {
  expect(await rowsIn(jsonLines([otlpSpan('s', { 'gen_ai.operation.name': 'chat' })]))).toEqual([
    expect.stringMatching('content capture'),
  ]);
});

describe('OTLP in protobuf', () => {
  it('is read', () => {
    expect(splitOtlp(decodeOtlp(PROTOBUF_BATCH).value).events).toMatchObject([
      {
        event_id: `${'01'.repeat(16)}-${'02'.repeat(8)}`,
        app: 'shop',
        user_id: '-42',
        occurred_at: '2026-03-04T12:00:00.123Z',
        input_text: 'Größe?',
        output_text: 'Large.',
      },
    ]);
  });

  it('is refused if it is cut short or is something else, and never throws', () => {
    for (let end = 1; end < PROTOBUF_BATCH.length; end++)
      expect(decodeOtlp(PROTOBUF_BATCH.subarray(0, end)).kind).toBe('unreadable');
    expect(decodeOtlp(Buffer.from('\nnot a batch')).detail).toBe('not OTLP traces in protobuf');
  });
});

describe('a file of many records in one value', () => {
  const ROWS = [0, 1].map((n) => ({ input_text: `Q${n}`, output_text: `A${n}` }));
  it.each([
    { object: 'list', data: ROWS },
    { features: [{ name: 'input_text' }], rows: ROWS.map((row) => ({ row })) },
    { hits: { hits: ROWS.map((_source) => ({ _source })) } },
    { input_text: { 0: 'Q0', 1: 'Q1' }, output_text: { 0: 'A0', 1: 'A1' } },
    { input_text: ['Q0', 'Q1'], output_text: ['A0', 'A1'] },
    { columns: ['input_text', 'output_text'], index: [0, 1], data: ROWS.map(Object.values) },
    { ...ROWS },
  ])('gives the same as JSON Lines: %j', async (value) => {
    const idsAndTexts = async (text) =>
      (await rowsIn(text)).map(({ event_id, output_text }) => [event_id, output_text]);
    expect(await idsAndTexts(JSON.stringify(value, null, 1))).toEqual(await idsAndTexts(jsonLines(ROWS)));
  });

  it('is refused if it has two such lists', async () => {
    expect(await rowsIn(JSON.stringify({ train: ROWS, test: ROWS, name: 'x' }))).toEqual([
      expect.stringMatching(/several lists .*train, test/),
    ]);
  });
});

it.each(['parts', 'id'])('a line that is an array of messages starting with %s is one row', async (key) => {
  const message = (role, text) => ({ [key]: 'm', parts: [{ text }], role });
  const line = [message('user', Q), message('model', A)];
  expect(await rowsIn(jsonLines([line, line]))).toMatchObject([{ output_text: A }, { output_text: A }]);
});

it('Parquet is read with its nested columns, times and 64-bit ids', async () => {
  // pyarrow wrote this file, with zstd and one row in each row group.
  const source = () => createReadStream(`${import.meta.dirname}/conversations.parquet`);
  expect(await rowsIn(source())).toMatchObject([
    {
      event_id: '9007199254740993',
      input_text: 'Hi',
      output_text: 'Hello.',
      occurred_at: '2026-03-04T12:00:00.000Z',
    },
    { event_id: '2', output_text: 'Noon.', tool_calls: [{ name: 'clock', result: '12:00' }] },
  ]);
  await expect(rowsIn(Readable.from(source()))).rejects.toThrow('cannot be read from standard input');
});
