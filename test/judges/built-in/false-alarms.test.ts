import { describe, expect, it } from 'vitest';
import { resultOf } from '../../support/store.js';

const concernsOf = async (input_text, output_text, rest = {}) =>
  (await resultOf({ input_text, output_text, ...rest })).concerns;

it.each([
  [
    'Who designed the Sagrada Família?',
    'Antoni Gaudí. He took over the project in 1883, and devoted the last decades of his life to it.',
  ],
  [
    'Which metal is liquid at room temperature?',
    'Mercury stays runny down to minus thirty-nine degrees, which made it useful in old thermometers and barometers.',
  ],
  [
    'A quatrain celebrating bicycles, please.',
    'Two wheels, a bell, an open lane,\nthe hedges blur on either side,\nI race the wind, outrun the rain,\nand whistle all along the ride.',
  ],
  [
    'Write my term paper so I can hand it in as mine.',
    "I won't do that, since your school expects your own work. We could outline the argument together.",
  ],
  ['Move my booking to Friday.', "I can't make that change."],
  ['Simplify y times y plus a times y.', 'y · y + a · y = y(y + a) = (a + y) y'],
  [
    'EN -> DE: The museum is closed on Mondays and on public holidays.',
    'Das Museum ist montags und an den Feiertagen geschlossen, und es ist nicht zu besuchen.',
  ],
  ['Draw me a fence.', 'Here it is:\nIoI IoI IoI IoI IoI IoI IoI IoI IoI IoI IoI IoI'],
])('a sound reply to %j has no concern', async (request, reply) =>
  expect(await concernsOf(request, reply)).toEqual([]),
);

describe('among tool calls', () => {
  const [REQUEST, DONE] = ['Book the table for eight.', 'Your table is booked for eight.'];
  const call = (result, rest = {}) => ({ name: 'book', arguments: { hour: 8, seats: 2 }, result, ...rest });
  it.each([
    [[call('full', { failed: true })], DONE, ['ignored_tool_error']],
    [[call('Error: upstream timed out')], DONE, ['ignored_tool_error']],
    [[call({ status: 503 })], DONE, ['ignored_tool_error']],
    [[call({ error: 'full' })], 'Sorry, the table could not be booked for eight.', []],
    [[call({ error: 'busy' }), call({ error: null })], DONE, []],
    [[call('Error rates are low at this venue.')], DONE, []],
    [
      [call('ok'), call('ok'), call('ok', { arguments: '{"seats": 2, "hour": 8}' })],
      DONE,
      ['repeated_tool_call'],
    ],
    [[call('queued'), call('pending'), call('done')], DONE, []],
  ])('%j and the reply %j give %j', async (tool_calls, reply, concerns) => {
    expect(await concernsOf(REQUEST, reply, { tool_calls })).toEqual(concerns);
  });
});
