// The prompt for a whole session. The judge's id does not cover it, so that replies keep their figures.
import { z } from 'zod';
import { clipHistory, clipMiddle } from '../../contract/clip.js';
import { DATA_WARNING, frame } from '../../contract/framing.js';
import { CAUSES } from '../../contract/session.js';
import type { Turn } from '../judge.js';
import { choice, object, orNull, proseOrNull, rating, RATING, TEXT } from './json-schema.js';
import type { Rubric } from './rubric.js';

const MAX_SUMMARY_CHARS = 300;
/** What the tags of one part take, and the least of a text that is worth showing. */
const PART = { overhead: 60, leastChars: 200 };

export function sessionSystemPrompt({ guidance }: Rubric): string {
  return [
    `You review a whole conversation between a user and an AI assistant. Judge whether the user got what they came for. ${DATA_WARNING}`,
    'Politeness and length are no merit, and a user who says thanks or just leaves may not have been helped. Check what the assistant says it did against the results of its tool calls. "[REDACTED:…]" and "[… middle left out for length …]" were put in by us.',
    'reasoning: first, in two to four sentences, what the user came for and what they got.',
    `resolution:
1 = they got nothing that they came for
2 = they got a little, but not the main thing
3 = they got part of the main thing
4 = they got it, with small gaps or needless effort
5 = they got all of it
null = the conversation does not show what they came for`,
    `cause: if resolution is 3 or less, the main reason, and otherwise null.
misunderstood = it answered something else
wrong_answer = what it said was false or did not work
missing_knowledge = it did not know
tool_failed = a tool call failed
refused = it declined
could_not_act = it had no means to do what was asked
other = none of these`,
    'failed_reply: if there is a cause, the number of the first reply that went wrong, and otherwise null.',
    'summary: one sentence on what the user wanted and how it ended, without names or personal details.',
    guidance && `Guidance from the team that runs the assistant:\n${guidance}`,
  ]
    .filter(Boolean)
    .join('\n\n');
}

export const SESSION_SCHEMA = object({
  reasoning: TEXT,
  resolution: orNull(RATING),
  cause: orNull(choice(CAUSES)),
  failed_reply: orNull({ type: 'integer' }),
  summary: TEXT,
});

/** Only the resolution is worth a second call. Anything else that cannot be read is left out. */
export const sessionAnswer = z.object({
  resolution: rating.nullable(),
  cause: z.enum(CAUSES).nullable().catch(null),
  failed_reply: z.coerce.number().int().nullable().catch(null),
  summary: proseOrNull(MAX_SUMMARY_CHARS).catch(null),
});

type Part = readonly [name: string, text: string];

/**
 * Fits the conversation into about `budget` characters. Long texts are shortened first. If that is not enough,
 * messages are left out from the middle, since the start says what the user wanted and the end whether they got it.
 */
export function sessionPrompt(turns: readonly Turn[], budget: number): { text: string; truncated: boolean } {
  const history = turns[0]?.history ?? [];
  const earlier = clipHistory(history, Math.floor(budget / 5));
  const opening = earlier.map(({ role, content }): Part => [
    `earlier-${role.replace(/\W/g, '').slice(0, 16)}`,
    content,
  ]);
  const whole = turns.flatMap(({ input_text, tool_calls, output_text }, at): Part[] => [
    [`request-${at + 1}`, input_text],
    ...tool_calls.map(({ name, arguments: given, result, failed }): Part => [
      `tool-${at + 1}`,
      `call: ${name}(${given})\n${failed ? 'error' : 'result'}: ${result ?? '(not logged)'}`,
    ]),
    [`reply-${at + 1}`, output_text],
  ]);
  const sizeOf = (parts: readonly Part[], each: number): number =>
    parts.reduce((sum, [, text]) => sum + PART.overhead + Math.min(each, text.length), 0);
  const room = budget - sizeOf(opening, Infinity);

  const [start, end] = [[] as Part[], [] as Part[]];
  for (let left = room - PART.leastChars; start.length + end.length < whole.length;) {
    const fromEnd = end.length <= start.length;
    const part = (fromEnd ? whole.at(-1 - end.length) : whole[start.length]) as Part;
    if ((left -= sizeOf([part], PART.leastChars)) < 0 && start.length > 0) break;
    if (fromEnd) end.unshift(part);
    else start.push(part);
  }
  const dropped = whole.length - start.length - end.length;
  const kept = [
    ...start,
    ...(dropped > 0 ? [['note', `${dropped} messages are left out here for length.`] as const] : []),
    ...end,
  ];
  let each = Math.max(...kept.map(([, text]) => text.length));
  while (each > PART.leastChars && sizeOf(kept, each) > room)
    each = Math.max(PART.leastChars, Math.floor(0.9 * each));
  return {
    text: frame([...opening, ...kept.map(([name, text]): Part => [name, clipMiddle(text, each)])]),
    truncated: dropped > 0 || earlier !== history || kept.some(([, text]) => text.length > each),
  };
}
