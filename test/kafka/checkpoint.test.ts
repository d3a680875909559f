import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import {
  checkpointAt,
  decodeCheckpoint,
  encodeCheckpoint,
  MAX_METADATA_CHARS,
  resumeOffset,
} from '../../src/platform/kafka/exactly-once/checkpoint.js';
import { OffsetTracker } from '../../src/platform/kafka/exactly-once/offset-tracker.js';

const SEEDED = { seed: 20260301, numRuns: 400 };

function ascending(start, gaps) {
  let offset = start;
  return gaps.map((gap) => (offset += gap));
}

describe('a checkpoint', () => {
  it('keeps its stored format', () => {
    expect(encodeCheckpoint({ next: 140, unfinished: [100, 101, 137] })).toEqual({
      offset: 100,
      metadata: 'afterthought1:2s:1,10,3',
    });
    expect(decodeCheckpoint({ offset: 140, metadata: 'afterthought1:3w:' })).toEqual({
      next: 140,
      unfinished: [],
    });
  });

  it('comes back as it was written', () => {
    const gaps = fc.array(fc.integer({ min: 1, max: 1e9 }), { minLength: 1, maxLength: 200 });
    fc.assert(
      fc.property(fc.integer({ min: 0, max: 2 ** 50 }), gaps, (start, gaps) => {
        const unfinished = ascending(start, gaps);
        const checkpoint = { next: unfinished.pop(), unfinished };
        expect(decodeCheckpoint(encodeCheckpoint(checkpoint))).toEqual(checkpoint);
      }),
      SEEDED,
    );
  });

  it.each([null, '', 'some other tool', 'afterthought1:2s:1,10,3', 'afterthought1:7:,,'])(
    'takes offset 7 at its word with metadata %j',
    (metadata) => {
      expect(decodeCheckpoint({ offset: 7, metadata })).toEqual(checkpointAt(7));
    },
  );

  it('is refused when a newer version wrote it', () => {
    expect(() => decodeCheckpoint({ offset: 7, metadata: 'afterthought2:x' })).toThrow('newer');
  });
});

describe('the offset tracker', () => {
  const step = fc.record({
    kind: fc.constantFrom('fetch', 'start', 'start', 'finish', 'finish', 'commit', 'crash', 'compact'),
    n: fc.nat(1000),
  });

  it('settles every record once, through any order of finishing, crashes and compaction', () => {
    fc.assert(
      fc.property(
        fc.array(fc.integer({ min: 1, max: 3 }), { maxLength: 60, size: 'max' }),
        fc.array(step, { maxLength: 300, size: 'max' }),
        (gaps, steps) => {
          let log = ascending(0, gaps);
          const end = (log.at(-1) ?? 0) + 2;
          const settled = [];
          let stored = encodeCheckpoint(checkpointAt(0));
          let tracker, position, running, finished;
          const act = {
            crash() {
              tracker = new OffsetTracker(decodeCheckpoint(stored));
              [position, running, finished] = [stored.offset, [], []];
            },
            fetch(n) {
              const until = Math.min(end, position + n);
              // A rejoin can deliver some records again.
              tracker.receive(
                log
                  .filter((offset) => offset >= position - 3 && offset < until)
                  .map((offset) => ({ offset })),
                until,
              );
              position = until;
            },
            start() {
              const record = tracker.start();
              return record && running.push(record.offset);
            },
            finish(n) {
              for (const offset of running.splice(n % running.length, 1)) {
                tracker.finish(offset);
                finished.push(offset);
              }
            },
            commit() {
              settled.push(...finished.splice(0));
              stored = encodeCheckpoint(tracker.checkpoint());
              expect(log.filter((offset) => offset < stored.offset && !settled.includes(offset))).toEqual([]);
            },
            compact: (n) => (log = log.filter((_, at) => at !== n % log.length)),
          };
          act.crash();
          for (const { kind, n } of steps) act[kind](kind === 'fetch' ? n % 20 : n);
          act.fetch(end);
          while (act.start() || running.length > 0) act.finish(0);
          act.commit();

          expect(new Set(settled).size).toBe(settled.length);
          expect(settled).toEqual(expect.arrayContaining(log));
          expect(decodeCheckpoint(stored)).toEqual(checkpointAt(end));
        },
      ),
      SEEDED,
    );
  });

  it("starts nothing that could overflow the broker's metadata, however far apart the offsets are", () => {
    fc.assert(
      fc.property(
        fc.array(fc.constantFrom(1, 35, 36, 1295, 1296, 1e9), { minLength: 1, maxLength: 5 }),
        fc.integer({ min: 2, max: 9 }),
        (pattern, keepEvery) => {
          const offsets = ascending(
            2 ** 50,
            Array.from({ length: 20_000 }, (_, at) => pattern[at % pattern.length]),
          );
          const tracker = new OffsetTracker(checkpointAt(2 ** 50));
          tracker.receive(
            offsets.map((offset) => ({ offset })),
            offsets.at(-1) + 1,
          );
          let started = 0;
          for (let record; (record = tracker.start());)
            if (started++ % keepEvery) tracker.finish(record.offset);
          expect(started).toBeLessThan(offsets.length);
          expect(tracker.checkpoint().unfinished.length).toBeGreaterThan(400);
          expect(encodeCheckpoint(tracker.checkpoint()).metadata.length).toBeLessThanOrEqual(
            MAX_METADATA_CHARS,
          );
        },
      ),
      { ...SEEDED, numRuns: 60 },
    );
  });

  it('lets one slow record hold back nothing', () => {
    const tracker = new OffsetTracker(checkpointAt(0));
    tracker.receive(
      Array.from({ length: 50_000 }, (_, offset) => ({ offset })),
      50_000,
    );
    tracker.start();
    for (let record; (record = tracker.start());) tracker.finish(record.offset);
    expect(tracker.checkpoint()).toEqual({ next: 50_000, unfinished: [0] });
    expect(resumeOffset(tracker.checkpoint())).toBe(0);
  });
});
