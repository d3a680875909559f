// What the page reads of the service's answers. The browser test holds the two together.

export type Metric = 'helpfulness' | 'clarity' | 'confidence_variance';

export type Figures = Record<
  `${Metric}_${'low' | 'high'}` | 'mean_helpfulness' | 'mean_clarity' | 'confidence_variance' | 'coverage',
  number | null
> & {
  completed: number;
};

export interface Period {
  start: string;
  figures?: Figures;
}

export interface Alert {
  scope: string;
  key: string;
  since: string;
  text: string;
  lesson: string | null;
  concerns: { concern: string }[];
}

export interface Worst {
  event_id: string;
  app: string;
  model: string | null;
  occurred_at: string;
  helpfulness: number;
  concerns: string[];
  request: string | null;
}

export interface Overview {
  choices: Record<'app' | 'model' | 'judge', string[]>;
  judge?: string;
  trend: Period[];
  alerts: Alert[];
  worst: Worst[];
  insights: { summary: string; app: string; support: number; confidence: number }[];
}

export interface Reflection {
  history: { role: string; content: string }[];
  input_text: string | null;
  output_text: string | null;
  self_assessment: Record<'attempted' | 'alignment' | 'improvement', string> | null;
  reusable_lesson: string | null;
}

export interface Pipeline {
  groups: { group: string; lag: number | null }[];
  dead_letters: { reason: string; count: number }[];
  dead_letters_partial: boolean;
  problems: string[];
}
