import { describe, expect, it } from 'vitest';
import { normalise, onTheWire } from '../../src/pipeline/ingest/normalise.js';
import { event } from '../support/conversations.js';
import { migratedStore, resultOf } from '../support/store.js';

const read = (fields, options = {}) =>
  normalise(
    { input_text: 'Hi', output_text: 'Hello.', ...fields },
    { place: 'here', time: Date.now(), defaultUserId: 'u', ...options },
  );

describe("an event's time", () => {
  it.each([
    ['2026-03-02 9:30:00', '09:30'],
    ['2026-03-02T09:30:00.000Z', '09:30'],
    ['2026-03-01T24:00:00.000Z', '00:00'],
    ['2026/3/2 9:30', '09:30'],
    ['2026-03-02T9:30:00+01:00', '08:30'],
    ['2026-03-02, 2:30:00 p.m.', '14:30'],
    ['2026-03-02 12:05 AM', '00:05'],
    ['Mar 2, 2026 12:05 PM', '12:05'],
    ['2026-03-02 09:30:00 +01:00', '08:30'],
    [{ $date: '2026-03-02T09:30:00Z' }, '09:30'],
    [{ $date: { $numberLong: '1772443800000' } }, '09:30'],
    [{ _seconds: 1772443800, _nanoseconds: 0 }, '09:30'],
    ['{"seconds": "1772443800"}', '09:30'],
  ])('is read from %j under any name', (time, expected) => {
    for (const name of ['occurred_at', 'createdAt'])
      expect(read({ [name]: time }).interaction.occurred_at).toBe(`2026-03-02T${expected}:00.000Z`);
  });

  it('stays out of a default id if the release that first read such events could not read it', () => {
    const idWith = (fields) =>
      normalise(
        { question: 'q', answer: 'r', ...fields },
        { place: 'p', time: Date.now(), defaultUserId: 'u' },
      ).interaction.event_id;
    expect(idWith({ timestamp: '2026-03-01T24:00:00.000Z' })).toBe(idWith({}));
    expect(idWith({ timestamp: '2026-03-02T00:00:00.000Z' })).not.toBe(idWith({}));
  });

  it('is read from a date and an unpadded time in two columns', () => {
    expect(read({ Date: '2026/3/2', Time: '9:30 PM' }).interaction.occurred_at).toBe(
      '2026-03-02T21:30:00.000Z',
    );
  });

  it.each([{ when: 'noon' }, '2026-03-02 14:30 PM'])(
    'is never replaced in silence if it is %j',
    (timestamp) => {
      expect(read({ timestamp }).leftOut).toMatchObject([
        { detail: expect.stringContaining('The field timestamp') },
      ]);
    },
  );

  it.each(['2026-03-09', '9 Mar 2026', '2026/3/9'])(
    'lies on its own day in any zone if it is only %s',
    (date) => {
      const timeIn = (fields, timeZone) => read(fields, { timeZone }).interaction.occurred_at;
      expect(timeIn({ date }, 'America/New_York')).toBe('2026-03-09T04:00:00.000Z');
      expect(timeIn({ date }, 'Asia/Tokyo')).toBe('2026-03-09T00:00:00.000Z');
      const sentByClient = JSON.parse(onTheWire(read({ date }).interaction, 'u'));
      expect(timeIn(sentByClient, 'America/New_York')).toBe('2026-03-09T04:00:00.000Z');
    },
  );

  it('stays as an earlier release stored it, so that the event counts once', async () => {
    const { store, record } = await migratedStore();
    const arrival = '2026-04-01T00:00:00.000Z';
    await record([await resultOf(event(0), { occurred_at: arrival, occurred_at_defaulted: true })]);
    await store.insert('store_settings', [
      { name: 'last_defaulted_time', value: String(Date.parse(arrival)) },
    ]);
    await record([await resultOf(event(0))]);
    expect(await store.rows('SELECT occurred_at FROM reflections')).toEqual([{ occurred_at: arrival }]);
  });
});
