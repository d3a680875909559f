export interface RecalledInsight {
  insight_id: string;
  kind: string;
  summary: string;
  tier: 'itm' | 'ltm';
  confidence: number;
  /** The distinct events behind it. */
  support: number;
  /** The cosine between the query and the insight, or a request that it came from. */
  relevance: number;
}

export interface Recalled {
  /** Best first. */
  insights: RecalledInsight[];
  /** The same, as lines for a prompt. Empty when nothing is relevant. */
  prompt: string;
}
