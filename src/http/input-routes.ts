// The routes that take interactions and spans. They answer only once Kafka has them.
import { Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { Hono, type Context, type MiddlewareHandler } from 'hono';
import { HTTPException } from 'hono/http-exception';
import { shortHash } from '../contract/ids.js';
import { decodeJson, type Decoded } from '../contract/json.js';
import { readJsonLines } from '../pipeline/ingest/files/json-rows.js';
import { isMessage } from '../pipeline/ingest/messages/common-form.js';
import { inputRecordOf, normalise, type InputOptions } from '../pipeline/ingest/normalise.js';
import {
  decodeOtlp,
  encodeResponse,
  encodeStatus,
  MAX_MESSAGES,
} from '../pipeline/ingest/spans/otlp-protobuf.js';
import { spanRecordsOf } from '../pipeline/ingest/spans/otlp.js';
import type { TopicWriter } from '../pipeline/topic-writer.js';
import { memoryOf, sizeOf, type OutputRecord } from '../platform/kafka/driver/records.js';
import { finishesWithin } from '../platform/runtime/runtime.js';

const MAX_EVENTS = 1000;
const MAX_BODY_BYTES = 32 * 1024 * 1024;
/** For the bodies and records of all requests together. */
const MAX_HELD_BYTES = 4 * MAX_BODY_BYTES;
/** Kafka gets this long to acknowledge, and a millisecond more for each 10 kB. */
export const KAFKA_TIMEOUT_MS = 4000;
const PROTOBUF = 'application/x-protobuf';

const refusal = (status: 400 | 413 | 415 | 503, message: string): HTTPException =>
  new HTTPException(status, { message });
const mediaTypeOf = ({ req }: Context): string | undefined =>
  req.header('content-type')?.split(';')[0]?.trim().toLowerCase();

export function inputRoutes(
  topics: Record<'interactions' | 'spans', TopicWriter>,
  options: InputOptions,
): Hono {
  let held = 0;
  /** Counts what `work` holds against the limit of all requests, until it is done. */
  async function holding(work: (hold: (bytes: number) => void) => Promise<Response>): Promise<Response> {
    let own = 0;
    try {
      return await work((bytes) => {
        [own, held] = [own + bytes, held + bytes];
        if (held > MAX_HELD_BYTES)
          throw own === held
            ? refusal(413, 'The request is too large. Send less at once.')
            : refusal(503, 'Too much is waiting to be written.');
      });
    } finally {
      held -= own;
    }
  }

  const routes = new Hono();
  routes.post('/api/interactions', (context) =>
    holding(async (hold) => {
      const items = await itemsIn(await bodyOf(context, hold));
      const [key, time] = [context.req.header('idempotency-key'), Date.now()];
      const limit = await limitOf(topics.interactions);
      const read = items.map((item, at) => {
        const where = items.length > 1 ? `Nothing was accepted. Event ${at}: ` : '';
        if (item.kind === 'unreadable') throw refusal(400, where + item.detail);
        const event = normalise(item.value, {
          ...options,
          time,
          place: crypto.randomUUID(),
          id: key ? shortHash([key, at]) : undefined,
        });
        if (event.kind !== 'interaction') throw refusal(400, where + event.detail);
        const record = inputRecordOf(topics.interactions.topic, {
          sequence: time * MAX_EVENTS + at,
          ...event.interaction,
        });
        if (sizeOf(record) > limit)
          throw refusal(400, `${where}it takes ${sizeOf(record)} bytes, and ${record.topic} allows ${limit}`);
        hold(sizeOf(record));
        return { record, id: event.interaction.event_id, leftOut: event.leftOut.map(({ detail }) => detail) };
      });
      await write(
        topics.interactions,
        read.map(({ record }) => record),
      );
      const leftOut = [...new Set(read.flatMap((one) => one.leftOut))].slice(0, 20);
      return context.json(
        { event_ids: read.map(({ id }) => id), ...(leftOut.length > 0 && { left_out: leftOut }) },
        202,
      );
    }),
  );

  routes.post('/v1/traces', (context) =>
    holding(async (hold) => {
      const type = mediaTypeOf(context);
      if (type !== PROTOBUF && type !== 'application/json')
        throw refusal(415, `Content-Type must be ${PROTOBUF} or application/json.`);
      const body = await bodyOf(context, hold);
      const all = spanRecordsOf(
        topics.spans.topic,
        type === PROTOBUF || body.length === 0 ? decodeOtlp(body) : decodeJson(body, MAX_MESSAGES),
      );
      if (!Array.isArray(all))
        throw refusal(all.tooLarge ? 413 : 400, `The body cannot be read: ${all.detail}.`);
      for (const record of all) hold(memoryOf(record));
      const limit = await limitOf(topics.spans);
      const records = all.filter((record) => sizeOf(record) <= limit);
      await write(topics.spans, records);
      const rejectedSpans = all.length - records.length;
      const partialSuccess =
        rejectedSpans > 0
          ? { rejectedSpans, errorMessage: `A span may take up to ${limit} bytes.` }
          : undefined;
      return type === PROTOBUF
        ? context.body(encodeResponse(partialSuccess), 200, { 'content-type': PROTOBUF })
        : context.json({ partialSuccess });
    }),
  );
  return routes;
}

/** An OTLP client expects every error as a Status message, in the type of its request. */
export const otlpErrors: MiddlewareHandler = async (context, next) => {
  await next();
  if (context.res.status < 400) return;
  const { error: message } = (await context.res.json()) as { error: string };
  const isProtobuf = mediaTypeOf(context) === PROTOBUF;
  context.res = new Response(isProtobuf ? encodeStatus(message) : JSON.stringify({ message }), {
    status: context.res.status,
  });
  context.res.headers.set('content-type', isProtobuf ? PROTOBUF : 'application/json');
};

/** It stops reading, and unpacking, as soon as the body is too large. */
async function bodyOf({ req }: Context, hold: (bytes: number) => void): Promise<Buffer> {
  const encoding = req.header('content-encoding')?.toLowerCase() ?? 'identity';
  if (encoding !== 'gzip' && encoding !== 'identity')
    throw refusal(415, 'Content-Encoding must be gzip, or absent.');
  const tooLarge = refusal(413, `The body is larger than ${MAX_BODY_BYTES} bytes.`);
  if (Number(req.header('content-length')) > MAX_BODY_BYTES) throw tooLarge;
  const stream: ReadableStream<Uint8Array> | null = req.raw.body;
  // Cancelling the stream would close the connection before the refusal is sent.
  const sent = Readable.from(stream?.values({ preventCancel: true }) ?? [], { objectMode: false });
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of (encoding === 'gzip'
      ? sent.compose(createGunzip({ chunkSize: 65_536 }))
      : sent) as AsyncIterable<Buffer>) {
      if ((size += chunk.length) > MAX_BODY_BYTES) throw tooLarge;
      hold(chunk.length);
      chunks.push(chunk);
    }
  } catch (error) {
    throw error instanceof HTTPException
      ? error
      : refusal(400, `The body is cut short${encoding === 'gzip' ? ', or is not gzip' : ''}.`);
  }
  return Buffer.concat(chunks);
}

/** One event, an array of them, or JSON Lines. An array of messages is one event. */
async function itemsIn(body: Buffer): Promise<Decoded[]> {
  const whole = decodeJson(body);
  const items: Decoded[] = [];
  if (whole.kind === 'value') {
    const values: unknown[] =
      Array.isArray(whole.value) && !isMessage(whole.value[0]) ? whole.value : [whole.value];
    items.push(...values.slice(0, MAX_EVENTS + 1).map((value) => ({ kind: 'value' as const, value })));
  } else {
    for await (const { content } of readJsonLines(Readable.from([body])))
      if (items.push(content) > MAX_EVENTS) break;
    if (items[0]?.kind !== 'value')
      throw refusal(whole.tooLarge ? 413 : 400, `The body cannot be read: ${whole.detail}.`);
  }
  if (items.length > MAX_EVENTS) throw refusal(413, `Send at most ${MAX_EVENTS} events at once.`);
  return items;
}

async function limitOf(topic: TopicWriter): Promise<number> {
  const limit = topic.maxRecordBytes();
  if (await finishesWithin(KAFKA_TIMEOUT_MS, limit)) return limit;
  throw refusal(503, 'Kafka does not answer.');
}

async function write(topic: TopicWriter, records: readonly OutputRecord[]): Promise<void> {
  const signal = AbortSignal.timeout(
    KAFKA_TIMEOUT_MS + Math.ceil(records.reduce((bytes, record) => bytes + sizeOf(record), 0) / 10_000),
  );
  await topic.write(records, signal).catch((error: unknown) => {
    throw signal.aborted ? refusal(503, 'Kafka does not answer.') : error;
  });
}
