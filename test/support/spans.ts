import { rowsOfTrace } from '../../src/pipeline/ingest/files/interactions.js';
import { inputRecordOf } from '../../src/pipeline/ingest/normalise.js';
import { span } from '../../src/pipeline/ingest/shapes/span.js';
import { spansIn } from '../../src/pipeline/ingest/spans/otlp.js';
import { byGroup } from '../../src/platform/runtime/groups.js';

/** A value as OTLP JSON writes it. */
function anyValue(value) {
  if (typeof value === 'string') return { stringValue: value };
  if (Array.isArray(value)) return { arrayValue: { values: value.map(anyValue) } };
  return typeof value === 'object'
    ? { kvlistValue: { values: otlpAttributes(value) } }
    : { intValue: String(value) };
}

export const otlpAttributes = (attributes) =>
  Object.entries(attributes).map(([key, value]) => ({ key, value: anyValue(value) }));

export const said = (role, content) => ({ role, parts: [{ type: 'text', content }] });

export function otlpSpan(
  spanId,
  attributes,
  { traceId = 't1', startTimeUnixNano = '1772625600000000000' } = {},
) {
  return { traceId, spanId, startTimeUnixNano, attributes: otlpAttributes(attributes) };
}

export function chatSpan(spanId, question, reply, options = undefined) {
  const attributes = {
    'gen_ai.operation.name': 'chat',
    'gen_ai.input.messages': [said('user', question)],
    'gen_ai.output.messages': [typeof reply === 'string' ? said('assistant', reply) : reply],
  };
  return otlpSpan(spanId, attributes, options);
}

export const otlpBatch = (...spans) => ({
  resourceSpans: [
    { resource: { attributes: otlpAttributes({ 'service.name': 'shop' }) }, scopeSpans: [{ spans }] },
  ],
});

/** A search, a rewritten query, the call that answers, and their root. They all start in the same instant. */
export function retrievalTrace(
  n,
  { input_text: question = `Question ${n}`, output_text: answer = `Answer ${n}` } = {},
) {
  const idOf = (number, digits) => String(number + 1).padStart(digits, '0');
  return [
    { 'openinference.span.kind': 'RETRIEVER', 'retrieval.documents.0.document.content': `Fact ${n}` },
    { 'openinference.span.kind': 'LLM', 'input.value': `Rewrite ${question}`, 'output.value': 'A query' },
    { 'openinference.span.kind': 'LLM', 'input.value': `Fact ${n}. ${question}`, 'output.value': answer },
    { 'openinference.span.kind': 'CHAIN', 'input.value': question, 'output.value': answer },
  ].map((attributes, at) => ({
    ...otlpSpan(idOf(at, 16), attributes, { traceId: idOf(n, 32) }),
    parentSpanId: at < 3 ? idOf(3, 16) : '',
  }));
}

export const rowsOfSpans = (spans) =>
  rowsOfTrace(
    spans.map((raw, line) => ({ line, place: 'test', raw, step: span.stepOf(raw) })),
    { defaultUserId: 'anonymous', time: Date.now() },
  );

/** What Split writes for the whole traces of a batch, and why it passes over the other spans. */
export function splitOtlp(batch) {
  const rows = byGroup(spansIn(batch) ?? [], ({ traceId }) => traceId).flatMap(rowsOfSpans);
  return {
    events: rows.flatMap(({ interaction }) =>
      interaction ? JSON.parse(inputRecordOf('', interaction).value) : [],
    ),
    skipped: rows.flatMap(({ kind, reason = 'no_conversation' }) => (kind === 'interaction' ? [] : reason)),
  };
}

/** One chat span with every kind of value, as the opentelemetry-proto package for Python encodes it. */
export const PROTOBUF_BATCH = Buffer.from(
  'Cs4CChgKFgoMc2VydmljZS5uYW1lEgYKBHNob3ASsQIKAwoBdBKpAgoQAQEBAQEBAQEBAQEBAQEBARIIAgICAgICAgIqBGNoYXQw' +
    'AzkVTR9vl6GZGEEASl6jl6GZGEoWCgd1c2VyLmlkEgsY1v//////////AUoOCgF0EgkhAAAAAAAA4D9KBwoBYhICEAFKRgoVZ2Vu' +
    'X2FpLmlucHV0Lm1lc3NhZ2VzEi0qKwopMicKDgoEcm9sZRIGCgR1c2VyChUKB2NvbnRlbnQSCgoIR3LDtsOfZT9KHwoVZ2VuX2Fp' +
    'Lm9wZXJhdGlvbi5uYW1lEgYKBGNoYXRaTRIBZRpIChZnZW5fYWkub3V0cHV0Lm1lc3NhZ2VzEi4KLFt7InJvbGUiOiAiYXNzaXN0' +
    'YW50IiwgImNvbnRlbnQiOiAiTGFyZ2UuIn1degIYAYUBAAEAAA==',
  'base64',
);
