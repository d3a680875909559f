import type UPlot from 'uplot';
import { byId, element, table } from './dom.js';
import type { Alert } from '../../contract/alert.js';
import type { Figures, Overview } from './responses.js';

type Metric = 'helpfulness' | 'clarity' | 'confidence_variance';
type Period = Overview['trend'][number];

declare const uPlot: typeof UPlot;

const HEIGHT = 210;
const TITLES: Record<Metric, string> = {
  helpfulness: 'Helpfulness',
  clarity: 'Clarity',
  confidence_variance: 'Confidence variance',
};
const METRICS = Object.keys(TITLES) as Metric[];

let charts: [UPlot, HTMLElement][] = [];
new ResizeObserver(() => {
  for (const [chart, holder] of charts) chart.setSize({ width: holder.clientWidth, height: HEIGHT });
}).observe(byId('charts'));

function valuesOf(metric: Metric, figures: Figures | undefined): (number | null)[] {
  const centre = metric === 'confidence_variance' ? metric : (`mean_${metric}` as const);
  return ([centre, `${metric}_low`, `${metric}_high`] as const).map((name) => figures?.[name] ?? null);
}

function shown(metric: Metric, figures: Figures | undefined): string {
  if (!figures) return 'no traffic';
  const [centre, low, high] = valuesOf(metric, figures).map((value) =>
    value?.toFixed(metric === 'confidence_variance' ? 4 : 3),
  );
  return centre === undefined
    ? 'none judged'
    : low === undefined
      ? centre
      : `${centre} (${low} to ${high ?? ''})`;
}

export function drawTrends(trend: Period[], alerts: Pick<Alert, 'since'>[]): void {
  for (const [chart] of charts) chart.destroy();
  const holders = METRICS.map((metric) => element('div', '', element('h3', '', TITLES[metric])));
  byId('charts').replaceChildren(...(trend.length > 0 ? holders : []));
  charts =
    trend.length > 0
      ? METRICS.map((metric, at) => drawTrend(holders[at] as HTMLElement, metric, trend, alerts))
      : [];

  const rows = trend
    .toReversed()
    .map(({ start, figures }) => [
      start,
      String(figures?.completed ?? 0),
      figures ? `${Math.round(100 * (figures.coverage ?? 0))}%` : '',
      ...METRICS.map((metric) => shown(metric, figures)),
    ]);
  byId('figures').replaceChildren(table(['From', 'Judged', 'Coverage', ...Object.values(TITLES)], rows));

  const latest = trend.findLastIndex(({ figures }) => figures);
  const stopped = trend[latest + 1] ? ` No traffic since ${trend[latest + 1]?.start ?? ''}.` : '';
  byId('trend-note').textContent =
    trend.length === 0
      ? 'Nothing matches these filters.'
      : `Bands are 95% intervals, red lines mark alerts, and a gap means no traffic.${stopped}`;
}

function drawTrend(
  holder: HTMLElement,
  metric: Metric,
  trend: Period[],
  alerts: Pick<Alert, 'since'>[],
): [UPlot, HTMLElement] {
  const times = trend.map(({ start }) => Date.parse(start) / 1000);
  const columns = [0, 1, 2].map((at) => trend.map(({ figures }) => valuesOf(metric, figures)[at] ?? null));
  const edge: UPlot.Series = { width: 0, stroke: 'transparent', points: { show: false }, class: 'u-edge' };
  const markAlerts = (plot: UPlot): void => {
    const { ctx, bbox } = plot;
    ctx.fillStyle = '#b3261e';
    for (const x of alerts.map(({ since }) => plot.valToPos(Date.parse(since) / 1000, 'x', true))) {
      if (x >= bbox.left && x <= bbox.left + bbox.width)
        ctx.fillRect(x, bbox.top, devicePixelRatio, bbox.height);
    }
  };
  const pointAt = (at: number | null): Period | undefined =>
    trend[at ?? trend.findLastIndex(({ figures }) => figures)];
  const options: UPlot.Options = {
    width: holder.clientWidth,
    height: HEIGHT,
    scales: { x: { time: false, range: (_, first, last) => [first - 43_200, last + 43_200] } },
    axes: [
      {
        space: 70,
        size: 32,
        incrs: [1, 2, 7, 14, 28, 91].map((days) => days * 86_400),
        values: (_, ticks) => ticks.map((tick) => new Date(tick * 1000).toISOString().slice(5, 10)),
      },
      { size: 52 },
    ],
    series: [
      { label: 'From', value: (_, __, ___, at) => pointAt(at)?.start ?? '' },
      {
        label: 'Value',
        stroke: '#1d52b8',
        width: 2,
        points: { show: true, size: 4 },
        value: (_, __, ___, at) => shown(metric, pointAt(at)?.figures),
      },
      edge,
      edge,
    ],
    bands: [{ series: [3, 2], fill: '#1d52b826' }],
    hooks: { draw: [markAlerts] },
  };
  const chart = new uPlot(options, [times, ...columns], holder);
  chart.root
    .querySelector('canvas')
    ?.setAttribute('aria-label', `${TITLES[metric]} over time. The table below has the figures.`);
  return [chart, holder];
}
