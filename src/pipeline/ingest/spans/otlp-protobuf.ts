// Decodes an ExportTraceServiceRequest, which the collector's Kafka exporter sends by default, into OTLP JSON.
// The field numbers are those of opentelemetry/proto/trace/v1/trace.proto and common/v1/common.proto.
import protobuf from 'protobufjs/minimal.js';
import { InvalidEvent, LIMITS, type Decoded, type JsonObject } from '../../../contract/json.js';

type Reader = protobuf.Reader;

const [VARINT, FIXED_64, LENGTH_DELIMITED] = [0, 1, 2];

/** Each scalar's wire type, and how to read it as OTLP JSON writes it. */
const SCALARS = {
  string: [LENGTH_DELIMITED, (reader) => Buffer.from(reader.bytes()).toString()],
  id: [LENGTH_DELIMITED, (reader) => Buffer.from(reader.bytes()).toString('hex')],
  time: [FIXED_64, (reader) => String(BigInt(reader.fixed32()) + (BigInt(reader.fixed32()) << 32n))],
  double: [FIXED_64, (reader) => reader.double()],
  bool: [VARINT, (reader) => reader.bool()],
  enum: [VARINT, (reader) => reader.int32()],
  int: [VARINT, (reader) => int64(reader.int64())],
} satisfies Record<string, [wireType: number, read: (reader: Reader) => unknown]>;

type Field = [name: string, type: string, repeated?: 'repeated'];

const ATTRIBUTES: Field = ['attributes', 'KeyValue', 'repeated'];

/** Only the fields that we read. Any other is skipped. */
const MESSAGES: Record<string, Record<number, Field | undefined> | undefined> = {
  Request: { 1: ['resourceSpans', 'ResourceSpans', 'repeated'] },
  ResourceSpans: { 1: ['resource', 'Resource'], 2: ['scopeSpans', 'ScopeSpans', 'repeated'] },
  Resource: { 1: ATTRIBUTES },
  ScopeSpans: { 2: ['spans', 'Span', 'repeated'] },
  Span: {
    1: ['traceId', 'id'],
    2: ['spanId', 'id'],
    4: ['parentSpanId', 'id'],
    5: ['name', 'string'],
    7: ['startTimeUnixNano', 'time'],
    8: ['endTimeUnixNano', 'time'],
    9: ATTRIBUTES,
    11: ['events', 'Event', 'repeated'],
    15: ['status', 'Status'],
  },
  Event: { 2: ['name', 'string'], 3: ATTRIBUTES },
  Status: { 2: ['message', 'string'], 3: ['code', 'enum'] },
  KeyValue: { 1: ['key', 'string'], 2: ['value', 'AnyValue'] },
  AnyValue: {
    1: ['stringValue', 'string'],
    2: ['boolValue', 'bool'],
    3: ['intValue', 'int'],
    4: ['doubleValue', 'double'],
    5: ['arrayValue', 'ArrayValue'],
    6: ['kvlistValue', 'KeyValueList'],
  },
  ArrayValue: { 1: ['values', 'AnyValue', 'repeated'] },
  KeyValueList: { 1: ['values', 'KeyValue', 'repeated'] },
};

/** The collector puts up to 8,192 spans in a batch, and each attribute is two messages. */
export const MAX_MESSAGES = 1_000_000;

export function decodeOtlp(bytes: Uint8Array): Decoded {
  let messages = 0;
  function decode(reader: Reader, type: string, depth: number): JsonObject {
    if (depth > LIMITS.depth) throw new InvalidEvent(`nested more than ${LIMITS.depth} levels deep`);
    if (++messages > MAX_MESSAGES)
      throw new InvalidEvent(`holds more than ${MAX_MESSAGES} protobuf messages`);
    const message: JsonObject = {};
    while (reader.pos < reader.len) {
      const tag = reader.uint32();
      const field = MESSAGES[type]?.[tag >>> 3];
      if (!field) {
        reader.skipType(tag & 7);
        continue;
      }
      const [name, fieldType, repeated] = field;
      const [wireType, read] =
        fieldType in SCALARS ? SCALARS[fieldType as keyof typeof SCALARS] : [LENGTH_DELIMITED];
      if ((tag & 7) !== wireType) throw new Error('This field has another type.');
      const value = read
        ? read(reader)
        : decode(protobuf.Reader.create(reader.bytes()), fieldType, depth + 1);
      if (repeated) ((message[name] ??= []) as unknown[]).push(value);
      else message[name] = value;
    }
    return message;
  }
  try {
    const request = decode(protobuf.Reader.create(bytes), 'Request', 0);
    if (bytes.length === 0 || request.resourceSpans)
      return { kind: 'value', value: { resourceSpans: [], ...request } };
  } catch (error) {
    if (error instanceof InvalidEvent) return { kind: 'unreadable', detail: error.message, tooLarge: true };
  }
  return { kind: 'unreadable', detail: 'not OTLP traces in protobuf' };
}

function int64(value: protobuf.Long | number): string {
  return String(typeof value === 'number' ? value : (BigInt(value.high) << 32n) + BigInt(value.low >>> 0));
}

/** An ExportTraceServiceResponse, which is empty unless spans were rejected. */
export function encodeResponse(partial?: {
  rejectedSpans: number;
  errorMessage: string;
}): Uint8Array<ArrayBuffer> {
  const writer = protobuf.Writer.create();
  if (partial)
    writer
      .uint32(tagOf(1))
      .fork()
      .uint32(tagOf(1, VARINT))
      .int64(partial.rejectedSpans)
      .uint32(tagOf(2))
      .string(partial.errorMessage)
      .ldelim();
  return new Uint8Array(writer.finish());
}

/** A google.rpc.Status. OTLP makes no use of its code. */
export function encodeStatus(message: string): Uint8Array<ArrayBuffer> {
  return new Uint8Array(protobuf.Writer.create().uint32(tagOf(2)).string(message).finish());
}

const tagOf = (field: number, wireType: number = LENGTH_DELIMITED): number => (field << 3) | wireType;
