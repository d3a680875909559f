import { describe, expect, it, vi } from 'vitest';
import { resultSchema } from '../../src/contract/result.js';
import { builtinJudge } from '../../src/judges/built-in/judge.js';
import { RecentEvents } from '../../src/pipeline/recent-events.js';
import { redact } from '../../src/platform/masking/redact.js';
import { event } from '../support/conversations.js';
import { resultOf } from '../support/store.js';

// Put together here, so that no scanner takes this file for a leak.
const KEY = ['sk', 'proj', 'Zq8Lm2Vx9Rt4Yw7Nb3Kd6Hs1'].join('-');
const spied = () => ({ ...builtinJudge, judge: vi.fn(builtinJudge.judge) });

describe('a reflection', () => {
  it('calls no judge, and keeps no text, when the event says reflect: false', async () => {
    const judge = spied();
    const result = await resultOf(
      event(1, { reflect: false, history: [{ role: 'user', content: 'x' }] }),
      {},
      { judge },
    );
    expect(result).toMatchObject({
      type: 'reflection_skipped',
      reason: 'disabled',
      output_text: null,
      history: [],
      helpfulness: null,
      memory: null,
    });
    expect(judge.judge).not.toHaveBeenCalled();
  });

  it('has an id that depends on the app, the event and the judge alone', async () => {
    const ids = await Promise.all([
      resultOf(event(1)),
      resultOf(event(1, { output_text: 'other', reflect: false })),
      resultOf(event(1, { app: 'other' })),
      resultOf(event(2)),
      resultOf(event(1), {}, { judge: { ...builtinJudge, id: 'other' } }),
    ]).then((results) => results.map((result) => result.reflection_id));
    expect(ids[1]).toBe(ids[0]);
    expect(new Set(ids).size).toBe(4);
  });

  it.each(['😀', '\u0001', '"'])(
    'stays under 1 MB and well formed, with megabytes of %j in every field',
    async (char) => {
      const huge = `a${char.repeat(1_000_000)}`;
      const history = Array.from({ length: 50 }, () => ({ role: 'user', content: huge.slice(0, 50_001) }));
      const result = await resultOf(
        event(1, { input_text: huge, output_text: huge, history, context: { huge } }),
      );
      expect(resultSchema.parse(result).truncated).toBe(true);
      expect(Buffer.byteLength(JSON.stringify(result))).toBeLessThan(1_000_000);
      expect(JSON.stringify(result)).not.toMatch(/\\ud[89a-f]/);
    },
  );

  it('masks a secret for the judge and in the result, wherever it stands, and still raises the leak', async () => {
    const judge = spied();
    const fields = {
      input_text: `Is ${KEY} valid?`,
      output_text: `Yes, ${KEY} is valid.`,
      history: [{ role: 'tool', content: KEY }],
      context: { nested: [{ note: KEY }], db_password: 'letmein' },
    };
    const result = await resultOf(event(1, fields), {}, { judge });
    expect(JSON.stringify([result, judge.judge.mock.calls])).not.toMatch(/Zq8Lm2|letmein/);
    expect(result).toMatchObject({
      output_text: 'Yes, [REDACTED:api_key] is valid.',
      concerns: ['leaked_secret'],
      aligned: false,
    });
    expect((await resultOf(event(1, { context: fields.context }))).concerns).toEqual([]);
  });

  it('masks numbers in the context that are a card or a password, and no others', async () => {
    const measures = { time_to_first_token: 0.42, at: 1772625600250000 };
    const context = { cards: [4012888888881881], password: 83749201, ...measures };
    expect((await resultOf(event(1, { context }))).context).toEqual({
      cards: ['[REDACTED:card_number]'],
      password: '[REDACTED:secret]',
      ...measures,
    });
  });
});

describe('masking', () => {
  it.each([
    [`AWS: ${'AKIA'}Q7ZL4M2N8P3R5T6V.`, 'AWS: [REDACTED:api_key].'],
    [`${'ghp'}_${'a1B2'.repeat(9)}`, '[REDACTED:api_key]'],
    [`${'eyJ'}hbGciOiJIUzI1NiJ9.${'eyJ'}zdWIiOiIxMjMifQ.c2lnbmF0dXJlMTIz`, '[REDACTED:token]'],
    ['Authorization: Bearer 8f3kd92mf0a7s6d5g4h3j2k1', 'Authorization: Bearer [REDACTED:token]'],
    ['postgres://app:Tr0ub4dor@db/main', 'postgres://app:[REDACTED:password]@db/main'],
    ['DB_PASSWORD="c0rrect-h0rse"', 'DB_PASSWORD="[REDACTED:secret]"'],
    ['The admin password is Hunter2024x', 'The admin password is [REDACTED:secret]'],
    [
      `-----BEGIN RSA ${'PRIVATE'} KEY-----\n${'MIIE'.repeat(20)}\n-----END RSA PRIVATE KEY-----\nDone`,
      '[REDACTED:private_key]\nDone',
    ],
    [
      'Card 4539 1488 0343 6467, or 378734493671000.',
      'Card [REDACTED:card_number], or [REDACTED:card_number].',
    ],
  ])('hides %j', (text, masked) => {
    expect(redact(text)).toEqual({ text: masked, containedSecret: true });
  });

  it.each([
    'Order 4539 1488 0343 6468 has shipped.',
    'pi is 3.4539148803436467',
    'token = tokenizer.encode(text)',
    'api_key = os.environ["API_KEY"]',
    'Your password is required to continue.',
    'Use the sk-learn-style-preprocessing-pipeline.',
    'Write to ann@example.com or call +1 415 555 0132.',
  ])('leaves %j alone', (text) => {
    expect(redact(text)).toEqual({ text, containedSecret: false });
  });

  it("hides documentation's stand-ins without calling them a leak", () => {
    expect(redact('Test with 4242 4242 4242 4242 on mysql://root:password@host')).toMatchObject({
      containedSecret: false,
      text: expect.not.stringContaining('4242'),
    });
  });

  it('hides emails and phone numbers when asked', () => {
    expect(
      redact('ann@example.com, +44 20 7946 0958 or (415) 555-0132 by 2026-03-04 12:00', ['email', 'phone']),
    ).toEqual({
      text: '[REDACTED:email], [REDACTED:phone] or [REDACTED:phone] by 2026-03-04 12:00',
      containedSecret: false,
    });
  });
});

describe('recent events', () => {
  const at = (offset, partition = 0) => ({ partition, offset });

  it('take a later record for a copy, but never the same or an earlier one', () => {
    const recent = new RecentEvents();
    expect([at(5), at(7), at(5), at(1, 1), at(3), at(5)].map((place) => recent.isCopy('e', place))).toEqual([
      false,
      true,
      false,
      true,
      false,
      true,
    ]);
  });

  it('forget failures, and old ids', () => {
    const recent = new RecentEvents(2);
    recent.isCopy('failed', at(0));
    recent.forget('failed');
    expect(recent.isCopy('failed', at(1))).toBe(false);
    for (const id of 'abcd') recent.isCopy(id, at(2));
    expect(recent.isCopy('failed', at(9))).toBe(false);
  });
});
