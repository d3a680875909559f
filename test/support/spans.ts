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

/** One chat span with every kind of value, as the opentelemetry-proto package for Python encodes it. */
export const PROTOBUF_BATCH = Buffer.from(
  'Cs4CChgKFgoMc2VydmljZS5uYW1lEgYKBHNob3ASsQIKAwoBdBKpAgoQAQEBAQEBAQEBAQEBAQEBARIIAgICAgICAgIqBGNoYXQw' +
    'AzkVTR9vl6GZGEEASl6jl6GZGEoWCgd1c2VyLmlkEgsY1v//////////AUoOCgF0EgkhAAAAAAAA4D9KBwoBYhICEAFKRgoVZ2Vu' +
    'X2FpLmlucHV0Lm1lc3NhZ2VzEi0qKwopMicKDgoEcm9sZRIGCgR1c2VyChUKB2NvbnRlbnQSCgoIR3LDtsOfZT9KHwoVZ2VuX2Fp' +
    'Lm9wZXJhdGlvbi5uYW1lEgYKBGNoYXRaTRIBZRpIChZnZW5fYWkub3V0cHV0Lm1lc3NhZ2VzEi4KLFt7InJvbGUiOiAiYXNzaXN0' +
    'YW50IiwgImNvbnRlbnQiOiAiTGFyZ2UuIn1degIYAYUBAAEAAA==',
  'base64',
);
