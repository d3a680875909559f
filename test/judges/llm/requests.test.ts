import fc from 'fast-check';
import { expect, it } from 'vitest';
import { FULL_DIALECT, requestBody, RequestEncoder } from '../../../src/judges/llm/dialect.js';
import { answerObjects } from '../../../src/judges/llm/embedded-json.js';

it('encodes each request exactly as JSON.stringify does, whatever was encoded before it', () => {
  const encoder = new RequestEncoder('model');
  const request = fc.record({
    system: fc.constantFrom('Judge …', 'Summarise "this"'),
    user: fc.oneof(fc.string({ unit: 'binary' }), fc.constant('\ud83d"\\\n$&')),
    schema: fc.constantFrom({ type: 'object' }, { type: 'array' }),
    maxTokens: fc.constantFrom(100, 200),
    logprobs: fc.boolean(),
  });
  const dialect = fc.constantFrom(FULL_DIALECT, { ...FULL_DIALECT, systemRole: false, format: 'none' });
  fc.assert(
    fc.property(request, dialect, (asked, spoken) => {
      expect(String(encoder.encode(asked, spoken))).toBe(JSON.stringify(requestBody('model', asked, spoken)));
    }),
    { numRuns: 500 },
  );
});

it.each(['{\\"input_rating\\": 5.0}', 'input\\nrating = 5', 'i n p u t \\\\r\\t r a t i n g: 5'])(
  'does not take an answer that was copied from %s',
  (shown) => {
    expect(answerObjects('{"input_rating": 5}', shown)).toEqual([]);
    expect(answerObjects('{"input_rating": 4}', shown)).toHaveLength(1);
  },
);
