import type { VNode } from 'preact';
import type { Incident } from '../queries/views/responses.js';
import { inView } from './address.js';
import { Chart, type Drawing } from './chart.js';
import { DownloadCases } from './download-cases.js';
import { capitalised, count, DAY_MS, describeSlice, score, time } from './format.js';
import { Badge, Table } from './parts.js';

export function Incidents({ incidents, zone }: { incidents: Incident[]; zone: string }): VNode {
  return (
    <>
      {incidents.map((incident) => (
        <IncidentCard key={incident.alert_id} incident={incident} zone={zone} />
      ))}
    </>
  );
}

function IncidentCard({ incident, zone }: { incident: Incident; zone: string }): VNode {
  const { alert_id, text, state_text, lesson, ended_at, recovered_at, days, metric, app } = incident;
  const subject = [
    capitalised(metric),
    `in ${app}`,
    describeSlice(incident) && `for ${describeSlice(incident)}`,
  ]
    .filter(Boolean)
    .join(' ');
  return (
    <section class={`card incident ${ended_at === null ? 'open' : ''}`} aria-label={subject}>
      <div>
        {ended_at === null ? (
          <Badge tone="bad">Open incident</Badge>
        ) : (
          <Badge tone={recovered_at ? 'good' : ''}>
            {recovered_at ? 'Recovered' : 'Ended without a recovery'} on {time(ended_at, zone)}
          </Badge>
        )}
        <p class="lead">{text}</p>
        <p>{state_text}</p>
        {lesson && (
          <p class="quiet">
            The judge's lesson: <bdi>{lesson}</bdi>
          </p>
        )}
        <p class="actions">
          <a
            class="button primary"
            href={inView('replies', { alert: alert_id, list: incident.of_sessions ? 'sessions' : '' })}
          >
            Show these {incident.of_sessions ? 'sessions' : 'replies'}
          </a>
          <a class="button" href={inView('compare', { alert: alert_id })}>
            Compare with the baseline
          </a>
          <DownloadCases filters={{ alert: alert_id }} />
        </p>
      </div>
      {days.length > 0 && (
        <div class="charted">
          <Chart label={`${subject}, before and after the alert`} {...drawingOf(incident, zone)} />
          <details>
            <summary>These days as a table</summary>
            <Table head={['24 hours from', 'Sessions', capitalised(metric)]}>
              {days.toReversed().map(({ start, mean, sessions }) => (
                <tr>
                  <td>{time(start, zone)}</td>
                  <td>{sessions}</td>
                  <td>{score(mean)}</td>
                </tr>
              ))}
            </Table>
          </details>
        </div>
      )}
    </section>
  );
}

/** The chart shows the alert's own slice, with the two figures of its text over the periods that they cover. */
function drawingOf(
  { days, since, noticed_at, ended_at, recovered_at, baseline_mean, recent_mean }: Incident,
  zone: string,
): Drawing {
  const exactly = (value: number): { value: number; low: null; high: null } => ({
    value,
    low: null,
    high: null,
  });
  const began = Date.parse(since);
  return {
    height: 150,
    zone,
    step: DAY_MS,
    points: days.map(({ start, mean, sessions }) => ({
      at: start + DAY_MS / 2,
      estimate: exactly(mean),
      text: `${start < began ? 'The baseline' : 'This slice'}, in the 24 hours from ${time(start, zone)}: ${score(mean)} over ${count(sessions, 'session')}`,
    })),
    levels: [
      {
        ...exactly(baseline_mean),
        from: days[0]?.start ?? began,
        to: began,
        colour: 'quiet',
        labelAfter: `baseline ${score(baseline_mean)}`,
      },
      {
        ...exactly(recent_mean),
        from: began,
        to: Date.parse(noticed_at),
        colour: 'bad',
        labelBefore: `at the alert ${score(recent_mean)}`,
      },
    ],
    marks: [
      { at: began, label: 'began', colour: 'bad' },
      ...(ended_at === null
        ? []
        : [
            {
              at: Date.parse(ended_at),
              label: recovered_at ? 'recovered' : 'ended',
              colour: recovered_at ? 'good' : 'quiet',
            },
          ]),
    ],
  };
}
