export type { InteractionEvent } from './events/interaction.js';
export type { Result } from './events/result.js';
export type { WeeklyMetrics } from './events/weekly-metrics.js';
