// What the dashboard's own routes answer. The routes and the page both compile against these types.
import type { Alert } from '../../contract/alert.js';
import type { WeeklyMetrics } from '../../contract/weekly-metrics.js';

export type Figures = Omit<WeeklyMetrics, 'schema_version' | 'scope' | 'key'>;

/** All that the dashboard shows of the store. */
export interface Overview {
  /** Judges come with the latest in use first. */
  choices: Record<'app' | 'model' | 'judge', string[]>;
  judge: string | undefined;
  /** Without gaps, up to today: a period without traffic has no `figures`. */
  trend: { start: string; figures?: Figures }[];
  alerts: (Alert & { lesson: string | null })[];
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
  /** There are more than were counted. */
  dead_letters_partial: boolean;
  problems: string[];
}
