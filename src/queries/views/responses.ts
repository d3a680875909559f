// The responses of the dashboard's private routes. The server and the page both compile against these types.
import type { Alert, AlertState } from '../../contract/alert.js';
import type { RatedMetric, RATING_SCALE } from '../../contract/feedback.js';
import type { Result } from '../../contract/result.js';
import type { WeeklyMetrics } from '../../contract/weekly-metrics.js';
import type { Queued, Shown } from '../../pipeline/feedback/queue.js';
import type { SessionFigures } from '../../pipeline/sessions/figures.js';

export type Figures = Omit<WeeklyMetrics, 'schema_version' | 'scope' | 'key'>;

/** The values that filters offer. */
export interface Choices {
  /** The one that was used last comes first. */
  judges: string[];
  apps: string[];
  /** The app that the dimensions are of, or empty for all. */
  app: string;
  /** In the latest week. */
  busiestApp: string;
  /** The model, the version, the subject and each tag. Values are in the order in which they first appeared. */
  dimensions: { name: string; values: string[] }[];
  /** Oldest first. */
  weeks: string[];
  zone: string;
  /** The name of each discovered subject, by its id. */
  subjectNames: Record<string, string>;
}

export interface Estimate {
  value: number;
  low: number | null;
  high: number | null;
}

export interface Week {
  start: string;
  figures: Figures;
  corrected: Record<RatedMetric, Estimate | null>;
  sessions: SessionFigures | null;
  ratings: number;
}

export interface Overview {
  summary: string;
  /** Without gaps, up to today: a period without traffic has no `figures`. */
  trend: { start: string; figures?: Figures & Partial<SessionFigures> }[];
  weeks: Week[];
  /** What people's latest ratings say of the judge, for each app. */
  bias: string[];
  simulated: boolean;
  /** In the latest week. */
  thumbs: { count: number; share_up: number | null };
  /** `at` is the local date and time at which a version's first reply came. */
  versions: { app: string; version: string; at: string }[];
  unscored: { type: Result['type']; reason: string; count: number }[];
}

export type Incident = Omit<Alert & AlertState, 'schema_version'> & {
  lesson: string | null;
  /** The mean of each 24 hours from `start`. Before `since` it is that of the baseline's slice. */
  days: { start: number; mean: number; sessions: number }[];
};

export interface TopLesson {
  insight_id: string;
  app: string;
  summary: string;
  support: number;
}

export type { Shown };

export interface Review {
  /** A reply, or a whole session. */
  reply: Queued | null;
  progress: {
    app: string;
    week_start: string;
    judge: string;
    ratings: number;
    needed: number;
    text: string;
    /** What the ratings say so far. It leaves out the judge's figure, which could sway the rater. */
    figure: string | null;
  } | null;
  scale: typeof RATING_SCALE;
  why_empty: string | null;
}

export interface LessonExample {
  app: string;
  event_id: string;
  judge: string;
  cue: string;
}

export interface Lag {
  groups: { role: string; group: string; topic: string; lag: number | null }[];
}

export interface DeadLetters {
  topic: string;
  /** `detail` is that of one such letter. */
  reasons: { reason: string; count: number; detail: string }[];
  /** True if there are more dead letters than were counted. */
  partial: boolean;
}
