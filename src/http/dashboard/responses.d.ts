// The responses of the dashboard's routes. The server and the page both compile against these types.
import type { Alert } from '../../contract/alert.js';
import type { WeeklyMetrics } from '../../contract/weekly-metrics.js';

export type Figures = Omit<WeeklyMetrics, 'schema_version' | 'scope' | 'key'>;

/** Everything that the dashboard reads from the store. */
export interface Overview {
  /** The values for each filter. The most recently used judge comes first. */
  choices: Record<'app' | 'model' | 'judge', string[]>;
  judge: string | undefined;
  app: string;
  /** The text of the alert whose replies `worst` holds, if one was asked for and exists. */
  opened: string | null;
  /** Without gaps, up to today: a period without traffic has no `figures`. */
  trend: { start: string; figures?: Figures }[];
  alerts: (Omit<Alert, 'schema_version'> & { lesson: string | null; recovered_at: string | null })[];
  worst: {
    event_id: string;
    app: string;
    model: string | null;
    occurred_at: string;
    helpfulness: number;
    concerns: string[];
    request: string | null;
  }[];
  insights: {
    summary: string;
    kind: string;
    app: string;
    support: number;
    confidence: number;
    tier: string;
  }[];
}

export interface Pipeline {
  groups: { group: string; lag: number | null }[];
  dead_letters: { reason: string; count: number }[];
  /** True if there are more dead letters than were counted. */
  dead_letters_partial: boolean;
  problems: string[];
  notices: string[];
}
