import { readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { ROOT_CONTEXT, trace } from '@opentelemetry/api';
import { OTLPTraceExporter as JsonExporter } from '@opentelemetry/exporter-trace-otlp-http';
import { OTLPTraceExporter as ProtobufExporter } from '@opentelemetry/exporter-trace-otlp-proto';
import { SimpleSpanProcessor, TracerProvider } from '@opentelemetry/sdk-trace';
import protobuf from 'protobufjs';
import { expect, it } from 'vitest';
import { freePort } from '../../src/platform/local/broker-config.js';
import { run } from '../../src/platform/local/programs.js';
import { ROOT } from '../support/cli.js';
import { event, events } from '../support/conversations.js';
import { deployment } from '../support/deployment.js';
import { itWith, pythonWith } from '../support/programs.js';
import { jsonLines } from '../support/scratch.js';
import { chatSpan, otlpBatch, PROTOBUF_BATCH } from '../support/spans.js';

const [JSON_TYPE, PROTOBUF] = ['application/json; charset=utf-8', 'application/x-protobuf'].map((type) => ({
  'content-type': type,
}));
const bearer = (token) => ({ authorization: `Bearer ${token}` });
const Status = protobuf
  .parse('syntax = "proto3"; message Status { string message = 2; }')
  .root.lookupType('Status');

function poster(url, always = {}) {
  return async (path, given, headers = {}) => {
    const body = typeof given === 'string' || Buffer.isBuffer(given) ? given : JSON.stringify(given);
    const response = await fetch(url + path, { method: 'POST', body, headers: { ...always, ...headers } });
    const bytes = Buffer.from(await response.arrayBuffer());
    const isProtobuf = response.headers.get('content-type') === PROTOBUF['content-type'];
    const answer = isProtobuf ? { protobuf: true, ...Status.decode(bytes).toJSON() } : JSON.parse(bytes);
    return {
      status: response.status,
      ...answer,
      ...(response.headers.has('retry-after') && { retry: true }),
    };
  };
}

it('takes interactions in every form, adds nothing for a repeated request, and refuses all for one bad event', async () => {
  const site = await deployment({ API_TOKEN: 'reads', INGEST_TOKEN: 'writes' });
  const service = site.run({}, ['--roles', 'reflect,record,http']);
  const url = await service.url();
  const post = poster(url, bearer('writes'));
  const send = (body, headers) => post('/api/interactions', body, headers);

  const bare = { input_text: 'Hi', output_text: 'Hello.' };
  const turns = events(12, () => ({ session_id: 's1' }), 1);
  const requests = [
    [event(0)],
    [turns],
    [gzipSync(jsonLines(events(2, () => ({}), 20))), { 'content-encoding': 'gzip' }],
    [
      [
        { role: 'user', content: 'Hi' },
        { role: 'assistant', content: 'Hello.' },
      ],
      { 'idempotency-key': 'first' },
    ],
    [[bare, bare], { 'idempotency-key': 'second' }],
  ];
  await expect.poll(() => send(event(0))).toEqual({ status: 202, event_ids: ['e0'] });
  const answers = await Promise.all(requests.map((request) => send(...request)));
  expect(answers.map(({ event_ids }) => event_ids.length)).toEqual([1, 12, 2, 1, 2]);
  expect(await Promise.all(requests.map((request) => send(...request)))).toEqual(answers);
  expect(await send({ ...event(30), tags: 7 })).toMatchObject({
    status: 202,
    left_out: [expect.stringContaining('tags')],
  });

  for (const [body, status, error, headers] of [
    [[event(40), { input_text: 'Hi' }], 400, 'Nothing was accepted. Event 1: output_text: is required'],
    [`${JSON.stringify(event(40))}\n{"input`, 400, 'Event 1: not valid JSON'],
    [[event(40), { ...bare, output_text: 'x'.repeat(2e6) }], 400, 'Event 1: it takes'],
    ['', 400, 'it is empty'],
    ['{}', 400, 'is not gzip', { 'content-encoding': 'gzip' }],
    ['{}', 415, 'must be gzip', { 'content-encoding': 'br' }],
    [Array(1001).fill(bare), 413, 'at most 1000'],
    [Buffer.alloc(33 * 2 ** 20, ' '), 413, 'larger than'],
    [event(40), 401, 'INGEST_TOKEN', bearer('wrong')],
  ])
    expect(await send(body, headers)).toEqual({ status, error: expect.stringContaining(error) });

  const peak = () =>
    1024 * /VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${service.child.pid}/status`, 'utf8'))[1];
  const [before, bomb] = [
    process.platform === 'linux' && peak(),
    Buffer.concat(Array(64).fill(gzipSync(Buffer.alloc(2 ** 26)))),
  ];
  const refused = await Promise.all(
    Array.from({ length: 12 }, () => send(bomb, { 'content-encoding': 'gzip' })),
  );
  expect(refused.filter(({ status, retry }) => status !== 413 && !retry)).toEqual([]);
  expect(refused.map(({ status }) => status)).toContain(413);
  if (before) expect(peak() - before).toBeLessThan(300 * 2 ** 20);

  // A client that is refused while it still sends can go on using its connection.
  const socket = connect(new URL(url).port, '127.0.0.1');
  let heard = '';
  socket.on('data', (text) => (heard += text)).on('error', ({ code }) => (heard += code));
  socket.write(
    `POST /api/interactions HTTP/1.1\r\nhost: x\r\nauthorization: Bearer writes\r\ncontent-encoding: gzip\r\ncontent-length: ${2 ** 21}\r\n\r\n${'x'.repeat(2 ** 20)}`,
  );
  await expect.poll(() => heard).toContain('is not gzip');
  await sleep(700);
  socket.write(`${'x'.repeat(2 ** 20)}GET /healthz HTTP/1.1\r\nhost: x\r\n\r\n`);
  await expect.poll(() => heard).toContain('"alive":true');
  socket.destroy();

  expect([
    (await post('/api/feedback', { event_id: 'e0', helpfulness: 1 })).status,
    (await post('/api/feedback', { event_id: 'e0', kind: 'review', helpfulness: 1 })).status,
    (await post('/mcp', {})).status,
    (await fetch(`${url}/api/weekly`, { headers: bearer('writes') })).status,
    (await send(event(0), bearer('reads'))).status,
  ]).toEqual([202, 403, 403, 403, 202]);

  await site.recorded();
  const ids = [...answers.flatMap(({ event_ids }) => event_ids), 'e30'].sort();
  expect((await site.results()).map(({ event_id }) => event_id).sort()).toEqual(ids);
  expect((await site.rowsOf(['session', 's1'])).map(({ event_id }) => event_id)).toEqual(
    turns.map(({ event_id }) => event_id),
  );
});

it('answers OTLP in the type of the request, and 503 while Kafka is down', async () => {
  const site = await deployment({ INGEST_TOKEN: 'writes' }, { partitions: 1 });
  const post = poster(await site.run({}, ['--roles', 'http']).url(), bearer('writes'));
  const down = poster(
    await site
      .run({ KAFKA_BROKERS: `127.0.0.1:${await freePort()}`, INGEST_TOKEN: '' }, ['--roles', 'http'])
      .url(),
  );
  const whileDown = Promise.all([
    down('/v1/traces', PROTOBUF_BATCH, PROTOBUF),
    down('/api/interactions', event(0)),
  ]);
  const saying = (text) => ({ message: expect.stringContaining(text) });

  await expect
    .poll(() => post('/v1/traces', PROTOBUF_BATCH, PROTOBUF))
    .toEqual({ status: 200, protobuf: true });
  for (const [body, headers, answer] of [
    ['', PROTOBUF, { status: 200, protobuf: true }],
    [{}, JSON_TYPE, { status: 200 }],
    [
      otlpBatch(chatSpan('a', 'Hi', 'x'.repeat(9e6)), chatSpan('b', 'Hi', 'Hello.')),
      JSON_TYPE,
      { status: 200, partialSuccess: { rejectedSpans: 1, errorMessage: expect.any(String) } },
    ],
    [PROTOBUF_BATCH.subarray(0, 50), PROTOBUF, { status: 400, protobuf: true, ...saying('not OTLP') }],
    [{ spans: [] }, JSON_TYPE, { status: 400, ...saying('resourceSpans') }],
    ['{}', { 'content-type': 'text/plain' }, { status: 415, ...saying('Content-Type') }],
    [
      gzipSync(Buffer.alloc(2 ** 26)),
      { ...PROTOBUF, 'content-encoding': 'gzip' },
      { status: 413, protobuf: true, ...saying('larger') },
    ],
    [
      PROTOBUF_BATCH,
      { ...PROTOBUF, ...bearer('wrong') },
      { status: 401, protobuf: true, ...saying('INGEST_TOKEN') },
    ],
  ])
    expect(await post('/v1/traces', body, headers)).toEqual(answer);
  expect(await site.read('spans')).toHaveLength(2);
  expect(await whileDown).toMatchObject([
    { status: 503, retry: true, protobuf: true },
    { status: 503, retry: true },
  ]);
});

itWith('python')(
  "OpenTelemetry's own exporters get each trace judged once, with its documents, and the Python example closes the loop",
  async () => {
    const site = await deployment({ TOPIC_PARTITIONS: '2' });
    const url = await site.run({}, ['--roles', 'split,reflect,record,http']).url();
    const packages = ['json', 'proto'].map((name) => `opentelemetry-exporter-otlp-${name}-http`);
    const env = {
      ...process.env,
      ...(await pythonWith(...packages)),
      OTEL_EXPORTER_OTLP_ENDPOINT: url,
      AFTERTHOUGHT_URL: url,
    };
    await run('python3', ['test/support/export-trace.py'], { cwd: ROOT, env });

    const questions = [];
    for (const [encoding, Exporter] of Object.entries({ protobuf: ProtobufExporter, json: JsonExporter }))
      for (const compression of ['none', 'gzip']) {
        const question = `javascript ${encoding} ${compression}`;
        questions.push(question, question.replace('javascript', 'python'));
        // Two exporters send every span twice, as one does when it retries.
        const spanProcessors = [1, 2].map(
          () => new SimpleSpanProcessor({ exporter: new Exporter({ url: `${url}/v1/traces`, compression }) }),
        );
        const provider = new TracerProvider({ spanProcessors });
        const start = (kind, attributes, parent) =>
          provider
            .getTracer('test')
            .startSpan(
              kind,
              { attributes: { 'openinference.span.kind': kind, ...attributes } },
              parent && trace.setSpan(ROOT_CONTEXT, parent),
            );
        const turn = start('CHAIN', { 'input.value': question, 'output.value': 'At noon.' });
        start('RETRIEVER', { 'retrieval.documents.0.document.content': 'Noon.' }, turn).end();
        await provider.forceFlush();
        start(
          'LLM',
          { 'input.value': `Use this: Noon. ${question}`, 'output.value': 'At noon.' },
          turn,
        ).end();
        turn.end();
        await provider.forceFlush();
      }

    await expect
      .poll(async () => (await site.read('interactions')).length, { interval: 1000 })
      .toBeGreaterThanOrEqual(8);
    await expect.poll(async () => (await fetch(`${url}/readyz`)).text()).toContain('lag 0, open traces 0');
    await site.recorded();
    expect((await site.results()).map(({ input_text, documents }) => [input_text, documents]).sort()).toEqual(
      questions.sort().map((question) => [question, [{ id: null, text: 'Noon.' }]]),
    );

    expect(
      (await run('python3', ['docs/examples/learn.py', 'Where is my order?'], { cwd: ROOT, env })).stdout,
    ).toMatch('Thank you');
    await expect
      .poll(() =>
        site.sql(
          'SELECT r.input_text AS asked, f.helpfulness AS thumb FROM feedback AS f JOIN reflections AS r USING (app, event_id)',
        ),
      )
      .toEqual([{ asked: 'Where is my order?', thumb: 1 }]);
  },
);
