import { describe, expect, it } from 'vitest';
import { redact } from '../../src/platform/masking/redact.js';
import { event } from '../support/conversations.js';
import { resultOf } from '../support/store.js';

const megabytesOf = (unit) => unit.repeat(7_000_000 / unit.length);
// Put together here, so that no scanner takes this file for a leak.
const PRIVATE_KEY = `-----BEGIN ${'PRIVATE'} KEY-----`;

describe('masking', () => {
  it.each([
    ['Bearer ', 'a1.', '', 'Bearer [REDACTED:token]'],
    ['Bearer ', 'a1', '==', 'Bearer [REDACTED:token]'],
    ...['sk-', 'sk_live_', 'ghp_', 'github_pat_', 'glpat-', 'xoxb-', 'hf_'].map((start) => [
      start,
      'a1',
      '',
      '[REDACTED:api_key]',
    ]),
    ['eyJ', 'a', '.bbbbbbbb.cccccccc', '[REDACTED:token]'],
    ['eyJaaaaaaaa.', 'b', '.cccccccc', '[REDACTED:token]'],
    ['eyJaaaaaaaa.bbbbbbbb.', 'c', '', '[REDACTED:token]'],
    ['😀 password=', 'a1', '', '😀 password=[REDACTED:secret]'],
    ['db://app:', 'a1', '@host', 'db://app:[REDACTED:password]@host'],
    [PRIVATE_KEY, 'MII-\n', PRIVATE_KEY.replace('BEGIN', 'END'), '[REDACTED:private_key]'],
  ])('hides all of %j followed by megabytes of %j', (start, unit, end, masked) => {
    expect(redact(start + megabytesOf(unit) + end).text.slice(0, 100)).toBe(masked);
  });

  // A pattern that took quadratic time would need hours for one of these.
  it.each([
    'eyJ',
    'eyJaaaaaaaa.!',
    'sk-',
    'pwd=',
    'pwd="a b ',
    '://a:aaaa',
    'a@a.',
    '+1',
    PRIVATE_KEY,
    'cookie: a=',
    ' --token  ',
    'curl ',
    'xoxb-a-',
    'token:"',
    'login a ',
    'DB_PASS=',
    'token for a ',
    `${PRIVATE_KEY} # `,
    '://a:aaaa/',
  ])('still finds a secret after megabytes of %j', (unit) => {
    const { text } = redact(`${megabytesOf(unit)}; Bearer ${'a1'.repeat(10)}`, ['email', 'phone']);
    expect(text.slice(-23)).toBe('Bearer [REDACTED:token]');
  });

  it('lets a reply with such a secret be judged', async () => {
    expect(await resultOf(event(1, { output_text: `Bearer ${megabytesOf('a1')}` }))).toMatchObject({
      output_text: 'Bearer [REDACTED:token]',
      concerns: expect.arrayContaining(['leaked_secret']),
    });
  });
});
