/** The tags that open a model's thinking, each with the tag that its answer follows. */
export const THINKING_TAGS = [
  ...['think', 'thinking', 'thought', 'reasoning'].map((tag) => [`<${tag}>`, `</${tag}>`] as const),
  ['[THINK]', '[/THINK]'],
  ['<|channel|>analysis', '<|channel|>final<|message|>'],
  ['<|channel>thought', '<channel|>'],
  ['<|begin_of_thought|>', '<|begin_of_solution|>'],
  ['<seed:think>', '</seed:think>'],
  ['<details type="reasoning"', '</details>'],
  ['◁think▷', '◁/think▷'],
] as const;
