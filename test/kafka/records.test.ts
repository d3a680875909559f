import { createRequire } from 'node:module';
import { describe, expect, it, vi } from 'vitest';
import { sizeOf, splitBySize, textHeaders } from '../../src/platform/kafka/driver/records.js';
import { hideAborted, repairKafkajs } from '../../src/platform/kafka/driver/repairs/apply.js';
import { deadLetter, isClipped, originOf } from '../../src/platform/kafka/exactly-once/dead-letter.js';
import { Dispatcher } from '../../src/platform/kafka/exactly-once/dispatcher.js';

const require = createRequire(import.meta.url);
const record = (fields = {}) => ({
  topic: 'in',
  partition: 2,
  offset: 9,
  timestamp: 1_700_000_000_000,
  key: Buffer.from('k'),
  value: Buffer.from('v'),
  headers: [],
  ...fields,
});
const COMPLAINT = { reason: 'invalid', detail: 'why' };

describe('sends', () => {
  it('leave nothing out when there is no limit', () => {
    expect(splitBySize([record(), record()], Infinity)).toEqual([[record(), record()]]);
  });

  it('are split under the limit, in order', () => {
    const records = [400, 400, 400, 900, 10].map((size) => record({ value: Buffer.alloc(size) }));
    expect(splitBySize(records, 1000).map((batch) => batch.map(({ value }) => value.length))).toEqual([
      [400, 400],
      [400],
      [900, 10],
    ]);
  });
});

describe('a dead letter', () => {
  it.each([
    ['value', { value: Buffer.alloc(5000) }],
    ['key', { key: Buffer.alloc(5000) }],
    ['header', { headers: [['big', Buffer.alloc(5000)]] }],
  ])('is clipped, marked and still leads to its origin when its %s is too large', (_, fields) => {
    const letter = deadLetter(record(fields), COMPLAINT, 'dead', 2000);
    expect(sizeOf(letter)).toBeLessThanOrEqual(2000);
    expect(isClipped(letter)).toBe(true);
    expect(originOf(letter)).toEqual({ topic: 'in', partition: 2, offset: 9, timestamp: 1_700_000_000_000 });
  });

  it("keeps its first origin and the producer's own headers when it fails again", () => {
    const first = deadLetter(record({ headers: textHeaders({ reason: 'theirs' }) }), COMPLAINT, 'dead', 2000);
    const second = deadLetter({ ...first, partition: 2, offset: 77 }, COMPLAINT, 'dead', 2000);
    expect(second).toEqual(first);
    expect(String(second.headers[0][1])).toBe('theirs');
  });

  it('carries no time in the future, which the broker would refuse', () => {
    expect(
      deadLetter(record({ timestamp: Date.now() + 1e9 }), COMPLAINT, 'dead', 2000).timestamp,
    ).toBeLessThanOrEqual(Date.now());
  });
});

describe('the dispatcher', () => {
  const turn = () => new Promise(setImmediate);

  it('shares its calls among partitions, and stops at twice as many uncommitted', async () => {
    const dispatcher = new Dispatcher(4);
    const started = [];
    const commitNow = vi.fn();
    for (const name of 'ab') dispatcher.add({ startNext: () => started.push(name) > 0, commitNow });
    dispatcher.wake();
    await turn();
    expect(started.join('')).toBe('abab');

    for (let n = 0; n < 8; n++) {
      dispatcher.finished(true);
      await turn();
    }
    expect([started.length, dispatcher.running]).toEqual([8, 0]);
    expect(commitNow).toHaveBeenCalled();
    dispatcher.released(8);
    await turn();
    expect(started).toHaveLength(12);
  });
});

describe('the repairs to kafkajs', () => {
  const Batch = require('kafkajs/src/consumer/batch');
  const data = (offset, producerId, key = null) => ({
    offset: String(offset),
    key,
    isControlRecord: false,
    batchContext: { producerId, inTransaction: true },
  });
  const abort = (offset, producerId) => ({
    ...data(offset, producerId, Buffer.alloc(4)),
    isControlRecord: true,
  });
  const delivered = (partition, from) => new Batch('t', from, partition).messages.map(({ offset }) => offset);

  it.each([
    [
      'two aborts overlap',
      '5',
      {
        messages: [data(5, 'b'), data(6, 'a'), abort(7, 'a'), abort(8, 'b'), data(9, 'b')],
        abortedTransactions: [
          { producerId: 'a', firstOffset: '1' },
          { producerId: 'b', firstOffset: '2' },
        ],
      },
    ],
    [
      'a key is four zero bytes',
      '6',
      {
        messages: [data(6, 'a', Buffer.alloc(4)), data(7, 'a'), abort(8, 'a'), data(9, 'a')],
        abortedTransactions: [{ producerId: 'a', firstOffset: '6' }],
      },
    ],
  ])('hide the aborted records that it lets through when %s', (_, from, partition) => {
    expect(delivered(partition, from)).not.toEqual(['9']);
    hideAborted(partition);
    expect(delivered(partition, from)).toEqual(['9']);
  });

  it('stop the timer of an idle connection', () => {
    const RequestQueue = require('kafkajs/src/network/requestQueue');
    repairKafkajs();
    const queue = new RequestQueue({ maxInFlightRequests: null, requestTimeout: 1000 });
    queue.checkPendingRequests();
    expect(queue.throttleCheckTimeoutId).toBeNull();
  });
});
