// What each reason for a missing score or a dead letter means, and what mends it.

const REDRIVE = 'afterthought redrive';

export const REASONS: Record<string, { meaning: string; remedy?: string; command?: string }> = {
  disabled: { meaning: 'The event said reflect: false.' },
  tool_call: { meaning: 'The message only called a tool. The reply that ends the turn is scored.' },
  filtered: { meaning: 'The settings leave out this app or model.' },
  sampled_out: { meaning: 'SAMPLE_RATE left it out of the sample.' },
  judge_refused: {
    meaning: 'The judge refused the request.',
    remedy: "Check the judge's model and its limit on length.",
    command: REDRIVE,
  },
  judge_invalid: {
    meaning: "The judge's answers were not valid verdicts.",
    remedy: 'Use a model that follows a JSON schema.',
    command: REDRIVE,
  },
  judge_error: {
    meaning: 'The judge kept failing on this event, while it answered others.',
    remedy: "Check the judge's log.",
    command: REDRIVE,
  },
  undecodable: {
    meaning: 'The record is neither JSON nor Avro that can be read.',
    remedy: 'Fix the producer, or set SCHEMA_REGISTRY_URL for Avro.',
    command: REDRIVE,
  },
  invalid: {
    meaning: 'The record is not an interaction in a known format.',
    remedy: 'Fix the producer, or name its fields with FIELD_MAP.',
    command: REDRIVE,
  },
  too_large: {
    meaning: 'The record is over a size limit.',
    remedy: 'Raise the limit that the example names, or send less text.',
    command: REDRIVE,
  },
  internal_error: {
    meaning: 'Afterthought failed on this event.',
    remedy: 'Upgrade, or report the example as a bug.',
    command: REDRIVE,
  },
  invalid_feedback: {
    meaning: 'The record is not valid feedback.',
    remedy: 'Correct it, and send it again.',
    command: 'afterthought feedback FILE',
  },
};
