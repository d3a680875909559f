import { describe, expect, it } from 'vitest';
import { decodeJson } from '../../src/contract/json.js';
import { normalise } from '../../src/pipeline/ingest/normalise.js';

const NOW = Date.parse('2026-06-01T00:00:00Z');
const ARRIVAL = { place: 'here', time: Date.parse('2026-05-01T00:00:00Z'), defaultUserId: 'anonymous' };
const read = (fields, arrival = {}) =>
  normalise({ input_text: 'q', output_text: 'a', ...fields }, { ...ARRIVAL, ...arrival }, NOW);
const idOf = (fields, arrival = {}) => read(fields, arrival).interaction.event_id;

describe('an interaction', () => {
  it('gets its defaults, and an id that never changes between versions', () => {
    expect(read({ output_text: '', session_id: '', model: null, unknown: 1 }).interaction).toEqual({
      input_text: 'q',
      version: null,
      documents: [],
      tool_calls: [],
      lessons: { shown: [], withheld: [] },
      tags: {},
      output_text: '',
      event_id: 'ff91cd1270dd1fa90cb86be088b1d5e6',
      occurred_at: '2026-05-01T00:00:00.000Z',
      occurred_at_defaulted: true,
      user_id: 'anonymous',
      session_id: null,
      task_id: null,
      app: 'default',
      model: null,
      history: [],
      context: null,
      reflect: true,
    });
  });

  it('takes its place into its id only if it states no time', () => {
    expect(idOf({}, { place: 'there' })).not.toBe(idOf({}));
    expect(idOf({}, { time: NOW, defaultUserId: 'someone' })).toBe(idOf({}));
    expect(idOf({ occurred_at: '2026-03-04T12:00:00Z' }, { place: 'there' })).toBe(
      idOf({ occurred_at: 1772625600 }),
    );
    expect(idOf({ user_id: 'u' })).not.toBe(idOf({}));
  });

  it.each([
    '2026-03-04T12:00:00.250Z',
    '2026-03-04T13:00:00.25+01:00',
    '2026-03-04 12:00:00.250',
    '2026-03-04T07:00:00.250999-0500',
    1772625600.25,
    1772625600250,
    '1772625600250000',
    1772625600250e6,
  ])('reads the time %j', (occurred_at) => {
    expect(read({ occurred_at }).interaction.occurred_at).toBe('2026-03-04T12:00:00.250Z');
  });

  it.each([
    [{ output_text: undefined }, 'output_text: is required'],
    [{ input_text: 4 }, 'input_text: expected string, received number'],
    [{ history: [{ role: 'user' }] }, 'history.0.content: is required'],
    [{ context: [1] }, 'context: expected object, received array'],
    [{ reflect: 'perhaps' }, 'reflect: expected boolean'],
    [{ event_id: 'x'.repeat(257) }, 'event_id: Too big'],
    [{ occurred_at: '03/04/2026' }, 'occurred_at: "03/04/2026" is'],
    [{ occurred_at: '2026-02-30T00:00:00.000Z' }, 'occurred_at:'],
    [{ occurred_at: '2091-01-01' }, 'over a year in the future'],
    [{ occurred_at: '2026-03-04T12:00:00+99:00' }, 'not a time that we read'],
    [{ occurred_at: 0 }, 'before the year 2000'],
  ])('is refused by name: %#', (fields, detail) => {
    expect(read(fields)).toEqual({ kind: 'invalid', detail: expect.stringContaining(detail) });
  });

  it('has its lone surrogates replaced everywhere', () => {
    const lone = 'a\ud83d';
    const { interaction } = read({
      input_text: lone,
      app: lone,
      history: [{ role: lone, content: lone }],
      context: { [lone]: [lone] },
    });
    expect(JSON.stringify(interaction)).not.toContain('\\ud83d');
    expect(interaction.input_text).toBe('a\ufffd');
  });
});

describe('JSON', () => {
  it('may start with a byte order mark', () => {
    expect(decodeJson(Buffer.from('\ufeff{"a":1}'))).toEqual({ kind: 'value', value: { a: 1 } });
  });

  it('is refused, without being quoted, when it is broken or not UTF-8', () => {
    expect(decodeJson(Buffer.from('private words')).detail).toBe('not valid JSON');
    expect(decodeJson(Buffer.from('"caf\xe9"', 'latin1')).detail).toBe('not valid UTF-8');
  });
});
