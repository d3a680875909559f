import { expect } from 'vitest';

/** The Monday of a time's week, worked out without the product's calendar. */
export function mondayOf(time, timeZone = 'UTC') {
  const localDate = new Date(new Intl.DateTimeFormat('en-CA', { timeZone }).format(new Date(time)));
  return new Date(localDate.getTime() - ((localDate.getUTCDay() + 6) % 7) * 86_400_000)
    .toISOString()
    .slice(0, 10);
}

const mean = (values) => (values.length ? values.reduce((sum, value) => sum + value) / values.length : null);
const near = (value) => (value === null ? null : expect.closeTo(value, 9));

/** What `weekly_metrics` must hold for these results, of which there is one per event. */
export function recount(results, timeZone = 'UTC') {
  const weeks = [...new Set(results.map((result) => mondayOf(result.occurred_at, timeZone)))].sort();
  return weeks.map((week_start) => {
    const week = results.filter((result) => mondayOf(result.occurred_at, timeZone) === week_start);
    const ofType = (type) => week.filter((result) => result.type === `reflection_${type}`);
    const scores = (name) => ofType('completed').map((result) => result[name]);
    const meanConfidence = mean(scores('confidence'));
    return {
      week_start,
      completed: ofType('completed').length,
      failed: ofType('failed').length,
      skipped: ofType('skipped').length,
      mean_helpfulness: near(mean(scores('helpfulness'))),
      mean_clarity: near(mean(scores('clarity'))),
      mean_alignment: near(mean(scores('alignment_score'))),
      mean_confidence: near(meanConfidence),
      confidence_variance: near(mean(scores('confidence').map((value) => (value - meanConfidence) ** 2))),
    };
  });
}
