import type { Calibration } from '../pipeline/feedback/calibration.js';
import type { Agreement } from '../platform/statistics/agreement.js';
import { fixed, table } from './terminal.js';

const WHAT_BIAS_MEASURES =
  "This bias is the mean gap on the reviewed replies themselves, of all weeks and hand-picked ones too. `afterthought weekly` estimates it for all of one week's replies, from the queue's reviews alone, so the two can differ.";

export function calibrationReport(calibrations: Calibration[]): string {
  const summary = table(
    [
      'score',
      'rating',
      'rows',
      'Spearman (95% interval)',
      'length baseline',
      'does confidence predict error?',
    ],
    calibrations.map((one) => [
      one.score,
      one.rating,
      one.rows,
      shown(one.judge),
      shown(one.length_baseline),
      one.score === 'resolution' ? null : predicts(one.confidence_vs_error),
    ]),
  );
  const worst = table(
    ['score', 'event', 'judge', 'confidence', 'people', "the judge's reasoning"],
    calibrations.flatMap(({ score, worst }) =>
      worst.map((row) => [
        score,
        row.event_id,
        fixed(row.score),
        fixed(row.confidence),
        +row.rating.toFixed(3),
        row.reasoning,
      ]),
    ),
  );
  const biases = calibrations.flatMap(describeBias);
  if (biases.length > 0) biases.push(WHAT_BIAS_MEASURES);
  return [
    summary,
    biases.join('\n'),
    `The worst disagreements${biases.length > 0 ? '' : ', by rank'}:\n${worst}`,
  ]
    .filter(Boolean)
    .join('\n\n');
}

function describeBias({ score, bias }: Calibration): string[] {
  if (!bias) return [];
  const finding = bias.low > 0 ? 'is too generous' : bias.high < 0 ? 'is too harsh' : 'shows no clear bias';
  const signed = (value: number): string => `${value < 0 ? '' : '+'}${value.toFixed(2)}`;
  const interval = Number.isNaN(bias.low) ? '' : ` (${signed(bias.low)} to ${signed(bias.high)})`;
  return [
    `The judge ${finding} about ${score}. On these replies, its bias is ${signed(bias.mean)}${interval}.`,
  ];
}

function shown({ spearman, low, high }: Agreement): string {
  return Number.isNaN(spearman)
    ? 'none: one side never varies'
    : `${spearman.toFixed(2)} (${low.toFixed(2)} to ${high.toFixed(2)})`;
}

function predicts(correlation: Agreement): string {
  const answer = correlation.high < 0 ? 'yes' : correlation.low > 0 ? 'no, the reverse' : 'not shown';
  return `${answer}: ${shown(correlation)}`;
}
