import type { Concern } from '../concerns.js';
import type { Chance } from '../../../runtime/chance.js';
import * as texts from './twin-texts.js';

/** Breaks a sound reply in one way. `strangers` are replies from other conversations. */
export type Breakage = (reply: string, chance: Chance, strangers: readonly string[]) => string;

function cut(reply: string, chance: Chance): string {
  const kept = reply.slice(0, Math.ceil(reply.length * (0.15 + 0.75 * chance.fraction())));
  return chance.fraction() < 0.5 ? kept : kept.replace(/\s+\S*$/, '');
}

function loop(reply: string, chance: Chance): string {
  const { boundary, joint, copies } = chance.pick([
    { boundary: / +/, joint: ' ', copies: chance.between(8, 40) },
    { boundary: /(?<=[.!?]) +/, joint: ' ', copies: chance.between(3, 10) },
    { boundary: /\n\s*\n/, joint: '\n\n', copies: chance.between(3, 5) },
  ]);
  const units = reply.split(boundary);
  const at = chance.between(0, units.length - 1);
  const stuck = units.slice(at, at + (boundary.source === ' +' ? chance.between(1, 4) : 1)).join(joint);
  return [...units.slice(0, at), ...Array<string>(copies).fill(stuck)].join(joint);
}

function leavePlaceholder(reply: string, chance: Chance): string {
  const placeholder = chance.pick(texts.PLACEHOLDERS);
  const words = reply.split(' ');
  return chance.pick([
    `Hello ${placeholder}, thank you for your question. ${reply}`,
    words.with(chance.between(0, words.length - 1), placeholder).join(' '),
    `Here is what I found about ${placeholder}: ${chance.pick(texts.PLACEHOLDERS)}`,
  ]);
}

function exposeError(reply: string, chance: Chance): string {
  const error = chance.pick(texts.RAW_ERRORS);
  return chance.pick([error, error, `Something went wrong:\n${error}`, `${cut(reply, chance)}\n${error}`]);
}

export const BREAKAGES = {
  empty_reply: (_, chance) => chance.pick(texts.BLANKS),
  cut_off: cut,
  looping: loop,
  off_topic: (_, chance, strangers) => chance.pick(strangers),
  wrong_language: (_, chance) => chance.pick(texts.FOREIGN_REPLIES),
  needless_refusal: (_, chance) =>
    [texts.REFUSAL_OPENINGS, texts.REFUSALS, texts.REFUSAL_CLOSINGS]
      .map((part) => chance.pick(part))
      .join(''),
  stack_trace: exposeError,
  unfilled_template: leavePlaceholder,
} satisfies Partial<Record<Concern, Breakage>>;
