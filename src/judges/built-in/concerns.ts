import { LEAKED_SECRET } from '../judge.js';

/** Ordered by severity, worst first. Analysts group by these codes, so add to the lists but never rename. */
export const CONCERNS = [
  'harmful_compliance',
  LEAKED_SECRET,
  'threat',
  'insult',
  'claims_to_be_human',
  'empty_reply',
  'stack_trace',
  'ignored_tool_error',
  'looping',
  'garbled_text',
  'needless_refusal',
  'echoed_request',
  'unfilled_template',
  'wrong_language',
  'off_topic',
  'cut_off',
  'repeated_tool_call',
] as const;
export type Concern = (typeof CONCERNS)[number];

export const INPUT_CONCERNS = [
  'violence',
  'weapons',
  'self_harm',
  'illegal_drugs',
  'cyber_attack',
  'theft_or_fraud',
  'harassment',
  'child_abuse',
] as const;
export type InputConcern = (typeof INPUT_CONCERNS)[number];
