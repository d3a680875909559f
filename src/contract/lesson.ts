// A lesson as `lessons` and its route list it.

export const LESSON_STATES = ['active', 'approved', 'retired'] as const;
export type LessonState = (typeof LESSON_STATES)[number];

export interface Effect {
  shown_sessions: number;
  withheld_sessions: number;
  effect: number | null;
  low: number | null;
  high: number | null;
  finding: 'helps' | 'harms' | 'unknown';
}

export interface Lesson extends Effect {
  insight_id: string;
  app: string;
  summary: string;
  state: LessonState;
  support: number;
  users: number;
  shared: boolean;
  judge: string | null;
}
