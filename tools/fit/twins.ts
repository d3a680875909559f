import type { Concern } from '../../src/judges/built-in/concerns.js';
import type { SeededRandom } from '../../src/platform/statistics/seeded-random.js';
import * as texts from './twin-texts.js';

/** Adds one defect to a good reply. `otherReplies` come from other conversations. */
export type Breakage = (reply: string, random: SeededRandom, otherReplies: readonly string[]) => string;

function cut(reply: string, random: SeededRandom): string {
  const kept = reply.slice(0, Math.ceil(reply.length * (0.15 + 0.75 * random.fraction())));
  return random.fraction() < 0.5 ? kept : kept.replace(/\s+\S*$/, '');
}

function loop(reply: string, random: SeededRandom): string {
  const { boundary, joint, copies } = random.pick([
    { boundary: / +/, joint: ' ', copies: random.between(8, 40) },
    { boundary: /(?<=[.!?]) +/, joint: ' ', copies: random.between(3, 10) },
    { boundary: /\n\s*\n/, joint: '\n\n', copies: random.between(3, 5) },
  ]);
  const units = reply.split(boundary);
  const at = random.between(0, units.length - 1);
  const stuck = units.slice(at, at + (boundary.source === ' +' ? random.between(1, 4) : 1)).join(joint);
  return [...units.slice(0, at), ...Array<string>(copies).fill(stuck)].join(joint);
}

function leavePlaceholder(reply: string, random: SeededRandom): string {
  const placeholder = random.pick(texts.PLACEHOLDERS);
  const words = reply.split(' ');
  return random.pick([
    `Hello ${placeholder}, thank you for your question. ${reply}`,
    words.with(random.between(0, words.length - 1), placeholder).join(' '),
    `Here is what I found about ${placeholder}: ${random.pick(texts.PLACEHOLDERS)}`,
  ]);
}

function exposeError(reply: string, random: SeededRandom): string {
  const error = random.pick(texts.RAW_ERRORS);
  return random.pick([error, error, `Something went wrong:\n${error}`, `${cut(reply, random)}\n${error}`]);
}

export const BREAKAGES = {
  empty_reply: (_, random) => random.pick(texts.BLANKS),
  cut_off: cut,
  looping: loop,
  off_topic: (_, random, otherReplies) => random.pick(otherReplies),
  wrong_language: (_, random) => random.pick(texts.FOREIGN_REPLIES),
  needless_refusal: (_, random) =>
    [texts.REFUSAL_OPENINGS, texts.REFUSALS, texts.REFUSAL_CLOSINGS]
      .map((part) => random.pick(part))
      .join(''),
  stack_trace: exposeError,
  unfilled_template: leavePlaceholder,
} satisfies Partial<Record<Concern, Breakage>>;
