import { Readable } from 'node:stream';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { readInteractions } from '../../src/pipeline/ingest/files/interactions.js';
import { OpenTraces } from '../../src/pipeline/ingest/spans/open-traces.js';
import { spanRecordOf, spanRecordsOf, spansIn } from '../../src/pipeline/ingest/spans/otlp.js';
import { byId } from '../support/deployment.js';
import { otlpBatch, retrievalTrace, rowsOfSpans } from '../support/spans.js';

const IDLE_MS = 180_000;
const TRACES = [0, 1, 2, 3, 4].map(retrievalTrace);
const SPANS = spansIn(otlpBatch(...TRACES.flat()));
const interactionsIn = (rows) => byId(rows.flatMap(({ interaction }) => interaction ?? []));

/** Reads spans that come after the given pauses. Where `crashes` says so, a new owner takes over from the last state. */
function closedBy(steps, limit = Infinity) {
  let timestamp = 1.8e12;
  const records = [...steps, { pause: 4e6, crashes: true }].map(({ span, pause }, offset) => ({
    ...(span ? spanRecordOf('spans', span) : { key: null, value: null, headers: [] }),
    offset,
    timestamp: (timestamp += pause),
  }));
  const held = { bytes: 0, traces: 0, limit };
  let traces = new OpenTraces(IDLE_MS, held, { next: 0 });
  const closed = [];
  for (const record of records) {
    if (record.offset > 0 && (steps[record.offset]?.crashes ?? false)) {
      const { state } = traces;
      traces.discard();
      traces = new OpenTraces(IDLE_MS, held, { next: record.offset, state });
      for (const earlier of records.slice(traces.replayFrom.offset, record.offset)) traces.replay(earlier);
    }
    closed.push(...traces.take(record).traces.map((spans) => spans.map((bytes) => JSON.parse(bytes))));
  }
  expect(held.traces).toBe(0);
  return closed;
}

const stepsOf = (spans, pause) =>
  spans.chain((some) =>
    fc.tuple(...some.map((span) => fc.record({ span: fc.constant(span), pause, crashes: fc.boolean() }))),
  );

it('spans in any order, some of them twice, give the interactions that their traces give in a file, across crashes', async () => {
  const inFile = [];
  for await (const row of readInteractions(
    Readable.from([Buffer.from(JSON.stringify(otlpBatch(...TRACES.flat())))]),
    { defaultUserId: 'anonymous' },
  ))
    inFile.push(row);
  expect(interactionsIn(inFile)).toMatchObject(
    TRACES.map((_, n) => ({ input_text: `Question ${n}`, documents: [{ text: `Fact ${n}` }] })),
  );

  const shuffled = fc
    .subarray(SPANS)
    .chain((again) => fc.shuffledSubarray([...SPANS, ...again], { minLength: SPANS.length + again.length }));
  fc.assert(
    fc.property(stepsOf(shuffled, fc.integer({ min: -50, max: 140 })), (steps) => {
      expect(interactionsIn(closedBy(steps).flatMap(rowsOfSpans))).toEqual(interactionsIn(inFile));
    }),
    { seed: 1, numRuns: 60 },
  );
});

const anySpans = fc.array(fc.constantFrom(...SPANS), { minLength: 1, maxLength: 60, size: 'max' });

it('a crash changes nothing, however late the spans come', () => {
  const pause = fc.oneof(fc.integer({ min: -2000, max: 8000 }), fc.integer({ min: 0, max: 300_000 }));
  fc.assert(
    fc.property(stepsOf(anySpans, pause), (steps) => {
      expect(closedBy(steps)).toEqual(closedBy(steps.map((step) => ({ ...step, crashes: false }))));
    }),
    { seed: 1, numRuns: 300 },
  );
});

it('under a limit on memory, a crash neither loses a trace nor closes one twice', () => {
  fc.assert(
    fc.property(stepsOf(anySpans, fc.integer({ min: 0, max: 3000 })), (steps) => {
      const ids = (spans) => spans.map(({ traceId }) => traceId).sort();
      expect(ids(closedBy(steps, 6000).map(([first]) => first))).toEqual([
        ...new Set(ids(steps.map(({ span }) => span))),
      ]);
    }),
    { seed: 1, numRuns: 200 },
  );
});

it('a trace closes soon after its root, or when it is idle, old or too large, and is remembered through an outage', () => {
  const [search, rewrite, call, root] = SPANS;
  const sizes = (...steps) =>
    closedBy(steps.map(([span, pause]) => ({ span, pause }))).map((spans) => spans.length);
  const large = { ...search, name: 'x'.repeat(7 * 2 ** 20) };
  expect([
    sizes([root, 0], [call, 5000], [search, 7000]),
    sizes([search, 0], [call, 170_000], [rewrite, 190_000]),
    sizes(...Array(40).fill([search, 100_000])),
    sizes([root, 0], [root, 86_400_000]),
    sizes(...Array(6).fill([large, 0])),
  ]).toEqual([[2], [2], [36], [1], [5]]);
});

it('a small batch that would give a huge amount of records is refused', () => {
  const batch = (resource, spans) => ({
    kind: 'value',
    value: { resourceSpans: [{ resource, scopeSpans: [{ spans: Array(spans).fill({}) }] }] },
  });
  expect([
    spanRecordsOf('', batch({}, 50_001)),
    spanRecordsOf('', batch({ name: 'x'.repeat(1e6) }, 5000)),
  ]).toMatchObject([
    { tooLarge: true, detail: expect.stringContaining('50000 spans') },
    { tooLarge: true, detail: expect.stringContaining('with their resources') },
  ]);
});
