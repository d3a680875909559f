export interface RecalledInsight {
  insight_id: string;
  kind: string;
  summary: string;
  tier: 'itm' | 'ltm';
  confidence: number;
  /** The number of distinct events that support the insight. */
  support: number;
  /** The cosine similarity between the query and the insight, or a request that the insight came from. */
  relevance: number;
}

export interface Recalled {
  /** Best first. */
  insights: RecalledInsight[];
  /** The same insights, formatted as lines for a prompt. Empty when nothing is relevant. */
  prompt: string;
  /** Present if a session was given. Copy it into the interaction, so that each lesson's effect can be measured. */
  lessons?: { shown: string[]; withheld: string[] };
}

export const LESSON_STATES = ['active', 'approved', 'retired'] as const;
export type LessonState = (typeof LESSON_STATES)[number];
