import type { VNode } from 'preact';
import type { Estimate, Incident, Overview } from '../queries/views/responses.js';
import { Chart, type Drawing } from './chart.js';
import { day, DAY_MS, dollars, number, score, withInterval } from './format.js';
import { Card, Table } from './parts.js';

const TITLES = {
  helpfulness: 'Helpfulness',
  clarity: 'Clarity',
  resolution: 'Resolution of whole sessions',
  struggle: 'Share of sessions with a struggle',
  confidence_variance: 'Confidence variance',
  cost: 'Cost of judging',
};
type Metric = keyof typeof TITLES;
type PeriodFigures = NonNullable<Overview['trend'][number]['figures']>;
/** These are shown only if some period has them. */
const OPTIONAL: Metric[] = ['resolution', 'struggle', 'cost'];

interface Props {
  overview: Overview;
  period: 'day' | 'week';
  incidents: Incident[];
  zone: string;
}

export function estimateOf(metric: Metric, figures: PeriodFigures | undefined): Estimate | null {
  if (!figures) return null;
  if (metric === 'cost')
    return figures.cost_usd === null
      ? null
      : { value: figures.cost_usd + (figures.session_cost_usd ?? 0), low: null, high: null };
  const value =
    figures[
      metric === 'confidence_variance'
        ? metric
        : metric === 'struggle'
          ? 'struggle_share'
          : (`mean_${metric}` as const)
    ];
  return value == null
    ? null
    : { value, low: figures[`${metric}_low`] ?? null, high: figures[`${metric}_high`] ?? null };
}

function describe(metric: Metric, figures: PeriodFigures | undefined): string {
  const estimate = estimateOf(metric, figures);
  if (!estimate) return figures ? 'none' : 'no traffic';
  return withInterval(
    estimate,
    metric === 'cost' ? dollars : (value) => score(value, metric === 'confidence_variance' ? 4 : 3),
  );
}

export function Trends(props: Props): VNode {
  const { trend, weeks, bias, simulated, versions } = props.overview;
  const metrics = (Object.keys(TITLES) as Metric[]).filter(
    (metric) => !OPTIONAL.includes(metric) || trend.some(({ figures }) => estimateOf(metric, figures)),
  );
  const quietSince = trend[trend.findLastIndex(({ figures }) => figures) + 1]?.start;
  const chart = (metric: Metric, height: number): VNode => (
    <Chart
      label={`${TITLES[metric]} over time. The table below has the figures.`}
      {...drawingOf(metric, props)}
      height={height}
    />
  );
  const legend = (
    <p class="legend">
      <span class="accent">The judge</span>
      {bias.length > 0 && (
        <span class="people">On people's scale{simulated && ', from simulated ratings'}</span>
      )}
      {versions.length > 0 && <span class="mark">A version began</span>}
    </p>
  );
  return (
    <Card title="Helpfulness" aside={legend}>
      {chart('helpfulness', 220)}
      {quietSince && <p>No traffic since {quietSince}.</p>}
      {bias.map((sentence) => (
        <p class="quiet">{sentence}</p>
      ))}
      <div class="columns">
        {metrics.slice(1).map((metric) => (
          <div>
            <h2>{TITLES[metric]}</h2>
            {chart(metric, 150)}
          </div>
        ))}
      </div>
      <details>
        <summary>As a table. Bands and brackets are 95% intervals.</summary>
        <Table
          head={[
            'From',
            'Scored',
            ...metrics.map((metric) => TITLES[metric]),
            "The week's helpfulness on people's scale",
          ]}
        >
          {trend.toReversed().map(({ start, figures }) => {
            const corrected = weeks.find((week) => week.start === start)?.corrected.helpfulness;
            return (
              <tr>
                <td>{start}</td>
                <td>{number(figures?.completed ?? 0)}</td>
                {metrics.map((metric) => (
                  <td>{describe(metric, figures)}</td>
                ))}
                <td>{corrected && withInterval(corrected)}</td>
              </tr>
            );
          })}
        </Table>
      </details>
    </Card>
  );
}

function drawingOf(metric: Metric, { overview, period, incidents, zone }: Props): Omit<Drawing, 'height'> {
  const { trend, weeks, versions } = overview;
  const step = period === 'day' ? DAY_MS : 7 * DAY_MS;
  // A day's point and its tick stand for its noon, so that day's axis is half a day ahead. A week's axis is exact.
  const tickLead = period === 'day' ? 0 : step / 2;
  const place = (instant: string): number => Date.parse(instant) + tickLead - step / 2;
  const hasSeveralApps = versions.some(({ app }) => app !== versions[0]?.app);
  return {
    step,
    tickLead,
    points: trend.map(({ start, figures }) => ({
      at: Date.parse(start) + tickLead,
      estimate: estimateOf(metric, figures),
      text: `${period === 'week' ? 'Week of ' : ''}${day(start)}: ${describe(metric, figures)}`,
    })),
    levels: weeks.flatMap(({ start, corrected }) => {
      const estimate =
        metric === 'helpfulness' || metric === 'clarity' || metric === 'resolution'
          ? corrected[metric]
          : null;
      return estimate
        ? {
            ...estimate,
            from: place(start) + DAY_MS / 8,
            to: place(start) + 6.875 * DAY_MS,
            colour: 'people',
          }
        : [];
    }),
    marks: [
      ...versions.map(({ app, version, at }) => ({
        at: place(`${at}Z`),
        label: hasSeveralApps ? `${version} (${app})` : version,
        colour: 'quiet',
      })),
      ...incidents
        .filter((one) => one.metric === metric)
        .map(({ since }) => ({ at: place(asLocal(since, zone)), label: 'incident', colour: 'bad' })),
    ],
  };
}

/** The axis is in calendar days, so an instant is placed by its local date and time. Swedish writes them as ISO does. */
function asLocal(instant: string, timeZone: string): string {
  return `${new Date(instant).toLocaleString('sv-SE', { timeZone }).replace(' ', 'T')}Z`;
}
