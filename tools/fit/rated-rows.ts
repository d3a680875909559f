import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import type { Quality } from '../../src/judges/built-in/model/quality.js';
import type { Exchange } from '../../src/judges/judge.js';

const rowSchema = z.object({
  input_text: z.string(),
  output_text: z.string(),
  history: z.array(z.object({ role: z.string(), content: z.string() })).default([]),
  group: z.string(),
  human: z.record(z.string(), z.number().nullable()),
});

/** For each dataset: the rating that is used for each score, and the maximum of its scale. */
const SOURCES = {
  helpsteer2: { helpfulness: 'helpfulness', clarity: 'coherence', top: 4 },
  helpsteer1: { helpfulness: 'helpfulness', clarity: 'coherence', top: 4 },
  oasst1: { helpfulness: 'helpfulness', clarity: 'quality', top: 1 },
  expertqa: { helpfulness: 'usefulness', clarity: undefined, top: 2 },
} as const;
export type Source = keyof typeof SOURCES;

/** The source that sets the scale of the scores, and that the judge is measured on. */
export const TARGET: Source = 'helpsteer2';

export interface RatedRow {
  source: Source;
  group: string;
  exchange: Exchange;
  /** From 0 to 1. */
  ratings: Record<Quality, number | undefined>;
}

export function readRatedRows(directory: string): RatedRow[] {
  return (Object.keys(SOURCES) as Source[]).flatMap((source) =>
    readFileSync(join(directory, `${source}.jsonl`), 'utf8')
      .split('\n')
      .filter((line) => line.trim() !== '')
      .map((line) => toRatedRow(source, rowSchema.parse(JSON.parse(line)))),
  );
}

function toRatedRow(source: Source, { group, human, ...turns }: z.infer<typeof rowSchema>): RatedRow {
  const rating = (quality: Quality): number | undefined => {
    const name = SOURCES[source][quality];
    const value = name && human[name];
    return typeof value === 'number' ? value / SOURCES[source].top : undefined;
  };
  return {
    source,
    group,
    exchange: { ...turns, context: null, user_id: 'anonymous', leakedSecret: false },
    ratings: { helpfulness: rating('helpfulness'), clarity: rating('clarity') },
  };
}
