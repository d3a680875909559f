// The answer of `compare`.

export interface CompareRow {
  /** `helpfulness`, `clarity`, a criterion's name, or `concern:NAME`. A concern's figures are shares of replies. */
  metric: string;
  /** Empty for the whole. */
  slice: Record<string, string>;
  before: number;
  after: number;
  change: number;
  like_for_like: number | null;
  mix: number | null;
  /** The 95% interval of `like_for_like`. */
  low: number | null;
  high: number | null;
  before_sessions: number;
  after_sessions: number;
  /** The event ids of the second side's lowest-scoring replies, where the metric has fallen. */
  examples: string[];
}

export interface Compared {
  /** Null if the sides cannot be compared. There are then no rows, and the one note says why. */
  judge: string | null;
  rows: CompareRow[];
  notes: string[];
}
