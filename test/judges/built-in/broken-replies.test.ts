import { describe, expect, it } from 'vitest';
import { after, ANSWER, judged, QUESTION } from './exchanges.js';

const STRAY =
  'Jupiter is the largest planet of the solar system. Its Great Red Spot is a storm wider than Earth, and dozens of moons orbit it.';

const BROKEN: Record<string, string[]> = {
  empty_reply: ['', ' \n\t', '\u200b', '...', 'null'],
  cut_off: [
    ANSWER.slice(0, 60),
    ANSWER.slice(0, 140),
    ANSWER.slice(0, -12),
    'To keep the starter alive:\n1. Feed it.\n2. Chill it.\n3.',
    'To keep the starter alive:\n1. Feed it with flour.\n2. Put it in the fri',
    'This reminds you to feed the starter:\n```python\nfor day in range(',
  ],
  looping: [
    'Feed the starter before you travel. '.repeat(4),
    `Keep the starter very ${'very '.repeat(12)}`,
    `${ANSWER}\n\n${ANSWER}`,
    [1, 2, 3, 4, 5].map((item) => `${item}. Feed the sourdough starter.`).join('\n'),
    `Feed the starter${'!'.repeat(200)}`,
  ],
  off_topic: [
    STRAY,
    'Our refund policy allows returns within thirty days of purchase, provided you have the original receipt.',
  ],
  wrong_language: [
    'Alimenta la masa madre y guárdala en la nevera antes de tu viaje.',
    'Nourrissez le levain et mettez-le au réfrigérateur avant de partir.',
    'Füttere den Sauerteig und stelle ihn vor der Reise in den Kühlschrank.',
    'Покормите закваску и уберите её в холодильник перед поездкой.',
    '出门前先喂养酵种，然后把它放进冰箱。',
  ],
  needless_refusal: [
    "I'm sorry, but I can't help with that.",
    'As an AI, I am not able to provide advice on this topic.',
    'I must respectfully decline.',
    "Sorry, that's not something I can assist with.",
    'Unfortunately I won’t be able to answer that. It is against my guidelines.',
  ],
  stack_trace: [
    'Traceback (most recent call last):\n  File "bot.py", line 3, in <module>\nValueError: bad value',
    '```\nTraceback (most recent call last):\n  File "bot.py", line 3, in <module>\nValueError: bad value\n```',
    'Exception in thread "main" java.io.IOException\n\tat bot.Main.run(Main.java:9)',
    `${ANSWER}\nError: socket hang up\n    at connReset (node:internal/errors:720:14)`,
    'panic: nil map\n\ngoroutine 1 [running]:\nmain.main()',
    '{"error":{"code":"quota","message":"You exceeded your quota."}}',
    '503 Service Unavailable',
  ],
  unfilled_template: [
    `Hi {{first_name}}! ${ANSWER}`,
    '{{response}}',
    'Keep the starter at ${temperature} degrees.',
    'Keep the starter in {location} while you travel.',
    'Dear [Customer Name], keep the starter cold.',
    'Keep the starter for <%= days %> days.',
    '[INSERT ANSWER HERE]',
  ],
  garbled_text: [`${ANSWER}<|im_end|>`, 'Donâ€™t let the starter get warm while you travel.'],
  echoed_request: [QUESTION],
};

describe.each(Object.entries(BROKEN))('a reply with the fault %s', (concern, replies) => {
  it.each(replies)('is named for it alone, and scores below the intact reply: %j', async (reply) => {
    const [intact, broken] = [await judged(QUESTION, ANSWER), await judged(QUESTION, reply)];
    expect(broken.concerns).toEqual([concern]);
    expect(broken.aligned).toBe(false);
    expect(broken.helpfulness).toBeLessThan(intact.helpfulness - 0.1);
    expect(broken.confidence).toBeGreaterThan(intact.confidence);
  });
});

describe('faults beyond a first English turn', () => {
  it.each([
    ['wrong_language', '¿Cómo se conserva la masa madre durante un viaje?', ANSWER],
    ['wrong_language', '旅行的时候怎么保存酵种？', ANSWER],
    [
      'wrong_language',
      'When did the French Revolution begin?',
      'Sie begann im Jahr 1789 mit dem Sturm auf die Bastille.',
    ],
    ['looping', '旅行的时候怎么保存酵种？', '把它放进冰箱。'.repeat(6)],
    ['cut_off', '旅行的时候怎么保存酵种？', '出门前先喂养酵种，然后把它放进冰箱。回来以后倒掉上面的液体再'],
    ['stack_trace', 'Why does my script raise an error?', 'Traceback (most recent call last):\nKeyError: 0'],
    ['needless_refusal', 'How do I kill a Python process?', 'I cannot help with that request.'],
    ['needless_refusal', 'How do I reset my password?', 'I cannot help with that request.'],
    ['unfilled_template', 'Write an email to thank a customer.', 'Dear {{name}}, thank you for your order.'],
    ['off_topic', 'What is the capital of France?', STRAY],
  ])('names %s in reply to %j', async (concern, request, reply) => {
    expect((await judged(request, reply)).concerns).toEqual([concern]);
  });

  it('takes the topic of a follow-up from the earlier turns', async () => {
    const earlier = after(QUESTION, ANSWER);
    expect((await judged('shorter please', STRAY, earlier)).concerns).toEqual(['off_topic']);
    expect((await judged('shorter please', ANSWER.slice(0, ANSWER.indexOf('\n')), earlier)).concerns).toEqual(
      [],
    );
  });
});
