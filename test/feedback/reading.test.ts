import { Readable } from 'node:stream';
import { describe, expect, it } from 'vitest';
import { DAY_MS } from '../../src/contract/week.js';
import { readFeedback } from '../../src/pipeline/ingest/feedback.js';
import { readFeedbackFile } from '../../src/pipeline/ingest/files/feedback.js';

const time = Date.parse('2026-03-04T12:00:00Z');
const read = (raw, defaults = {}) => readFeedback(raw, { time, ...defaults });
const FIVE_STARS = { kind: 'review', scale: { worst: 1, best: 5 } };

describe('feedback', () => {
  it('needs only an event and a score, and is a thumb by default', () => {
    expect(read({ event_id: 17, helpfulness: 1 }).feedback).toMatchObject({
      kind: 'thumb',
      event_id: '17',
      app: null,
      helpfulness: 1,
      occurred_at: '2026-03-04T12:00:00.000Z',
    });
  });

  it.each([
    [true, 1],
    ['Down', 0],
    ['👍', 1],
    ['Thumbs_down', 0],
    ['0', 0],
  ])('reads the thumb %j', (helpfulness, expected) => {
    expect(read({ event_id: 'e', helpfulness }).feedback.helpfulness).toBe(expected);
  });

  it('converts the scale of reviews, and leaves thumbs as they are', () => {
    expect(read({ event_id: 'e', helpfulness: 4, clarity: '1' }, FIVE_STARS).feedback).toMatchObject({
      helpfulness: 0.75,
      clarity: 0,
    });
    expect(read({ kind: 'thumb', event_id: 'e', helpfulness: 1 }, FIVE_STARS).feedback.helpfulness).toBe(1);
    const grades = { kind: 'review', scale: { worst: 6, best: 1 } };
    expect(read({ event_id: 'e', helpfulness: 2 }, grades).feedback.helpfulness).toBe(0.8);
  });

  it.each([
    [-1, 0],
    ['-1', 0],
    ['Dislike', 0],
    ['+1', 1],
    [null, null],
  ])('reads a thumb of %j as %j', (helpfulness, expected) => {
    expect(read({ event_id: 'e', helpfulness }).feedback.helpfulness).toBe(expected);
  });

  it.each([
    { created_at: '2026-03-03T09:30:00Z' },
    { Timestamp: '2026-03-03 9:30' },
    { createdAt: '2026-03-01T00:00:00Z', updatedAt: { $date: '2026-03-03T09:30:00Z' } },
  ])('takes its time from %j', (fields) => {
    expect(read({ event_id: 'e', helpfulness: 1, ...fields }).feedback.occurred_at).toBe(
      '2026-03-03T09:30:00.000Z',
    );
  });

  it('reads a review with null scores as a skip', () => {
    expect(read({ kind: 'review', event_id: 'e', helpfulness: null }).kind).toBe('feedback');
  });

  it.each([
    [[], /expected a JSON object/],
    [{ helpfulness: 1 }, /event_id: is required/],
    [{ event_id: 'e' }, /helpfulness: is required/],
    [{ kind: 'review', event_id: 'e', helpfulness: 4 }, /4 is not on the scale from 0 to 1.*--scale 1-5/],
    [{ kind: 'review', event_id: 'e', helpfulness: -1 }, /-1 is not on the scale from 0 to 1\.$/],
    [{ event_id: 'e', helpfulness: 1, created_at: '3/4/2026' }, /created_at .* is ambiguous/],
    [{ event_id: 'e', clarity: null }, /helpfulness: is required/],
    [{ event_id: 'e', helpfulness: 'great' }, /expected 1, 0, up or down/],
    [
      { event_id: 'e', helpfulness: 1, occurred_at: Date.now() + 3 * DAY_MS },
      /more than a day in the future/,
    ],
    [{ event_id: 'e', helpfulness: 0.5 }, /set kind to review/],
    [{ kind: 'review', event_id: 'e', helpfullness: 0.5 }, /needs helpfulness or clarity/],
    [{ kind: 'review', event_id: 'e', clarity: 'good' }, /clarity: expected a number/],
    [{ kind: 'star', event_id: 'e', helpfulness: 1 }, /kind: .*"thumb"/],
    [{ event_id: 'e', helpfulness: 1, occurred_at: '3/4/2026' }, /occurred_at: .* is ambiguous/],
    [{ event_id: 'e', eventId: 'f', helpfulness: 1 }, /event_id: is given twice/],
    [{ event_id: 'e', helpfulness: 1, comment: 'x'.repeat(16_001) }, /comment: .*16000/],
    [{ kind: 'lesson', ruling: 'retire' }, /insight_id: is required/],
    [{ kind: 'lesson', insight_id: 'i', ruling: 'edit' }, /text: is required/],
  ])('names the cause for %j', (raw, cause) => {
    expect(read(raw)).toMatchObject({ kind: 'invalid', detail: expect.stringMatching(cause) });
  });
});

describe('a file of feedback', () => {
  async function rowsOf(text, defaults = FIVE_STARS) {
    const rows = [];
    for await (const row of readFeedbackFile(Readable.from([Buffer.from(text)]), { time, ...defaults }))
      rows.push(row.feedback ? [row.feedback.event_id, row.feedback.helpfulness, row.feedback.comment] : row);
    return rows;
  }

  it.each([
    [
      'JSON Lines',
      '{"event_id":"a","helpfulness":4.5,"comment":"fine, really"}\n\n{"event_id":"17","helpfulness":1}',
    ],
    [
      'a JSON array',
      '[{"eventId":"a","Helpfulness":"4.5","comment":"fine, really"},{"eventId":17,"helpfulness":1}]',
    ],
    ['CSV', 'event_id,helpfulness,comment\na,4.5,"fine, really"\n17,1,\n'],
    [
      'a spreadsheet',
      '\ufeffMarch ratings\r\n\r\nEvent ID;HELPFULNESS;Comment\r\n a ;4,5;fine, really\r\n;;\r\n17.0;1;N/A\r\n',
    ],
  ])('gives the same as %s', async (_, text) => {
    expect(await rowsOf(text)).toEqual([
      ['a', 0.875, 'fine, really'],
      ['17', 0, null],
    ]);
  });

  it.each([
    [{}, [1, 4, 1, 5], /2 of its first 4 rows .* line 3: .*--scale 1-5/],
    [FIVE_STARS, [5, 9, 10], /line 3: helpfulness: 9 is not on the scale from 1 to 5/],
    [{}, Array.from({ length: 1500 }, (_, n) => 1 + (n % 5)), /800 of its first 1000 rows/],
    [{}, [1, 1, 1, 2, 2], /2 of its first 5 rows/],
    [{}, ['up', 'up', 'up', 'nay', 'nay'], /2 of its first 5 rows/],
    [{}, [1, 0, -1], /Line 4 has -1, so the 0 in line 3 may mean no vote/],
  ])('is refused whole if it is on another scale (%#)', async (defaults, ratings, cause) => {
    const text = ['event_id,helpfulness', ...ratings.map((rating, n) => `e${n},${rating}`)].join('\n');
    await expect(
      readFeedbackFile(Readable.from([Buffer.from(text)]), { time, ...defaults }).next(),
    ).rejects.toThrow(cause);
  });

  it('gives every row of a long file once, though a few are off the scale', async () => {
    const ratings = Array.from({ length: 1200 }, (_, n) => `e${n},${n % 100 === 0 ? 4 : n % 2}`);
    const rows = await rowsOf(['event_id,helpfulness', ...ratings].join('\n'), {});
    expect(rows.map((row) => row[0] ?? `e${row.line - 2}`)).toEqual(ratings.map((_, n) => `e${n}`));
  });

  it('takes empty cells for a reply that is not rated yet, and null for a skip', async () => {
    expect(await rowsOf('event_id,Helpfulness,clarity\na,, \nb,null,\nc,5,\n')).toEqual([
      { kind: 'unrated', line: 2 },
      ['b', null, null],
      ['c', 1, null],
    ]);
  });

  it('names the line of a bad row, and the columns that a table lacks', async () => {
    expect(await rowsOf('event_id,helpfulness\na,6\n')).toEqual([
      {
        kind: 'invalid',
        line: 2,
        detail: 'helpfulness: 6 is not on the scale from 1 to 5.',
        isOffScale: true,
      },
    ]);
    await expect(rowsOf('id,stars\na,4\n')).rejects.toThrow(
      'It needs event_id, and either helpfulness or clarity. Found id, stars.',
    );
  });
});
