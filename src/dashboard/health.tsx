import type { VNode } from 'preact';
import type { DeadLetters, Lag } from '../queries/views/responses.js';
import { count, number } from './format.js';
import { Badge, Card, Empty, Loaded, Table } from './parts.js';
import { REASONS } from './reasons.js';
import { useAnswer, type Answer } from './requests.js';

/** The answer of /readyz. */
export interface Readiness {
  ready: boolean;
  checks: { name: string; ok: boolean; detail: string; notice?: true }[];
}

export function HealthView({ readiness }: { readiness: Answer<Readiness> }): VNode {
  const lag = useAnswer<Lag>('dashboard/lag', 2000);
  const staleWeeks = useAnswer<number>('dashboard/stale-weeks', 5000);
  const sessions = useAnswer<{ waiting: Record<'open' | 'ended', number> | null }>(
    'dashboard/waiting-sessions',
    5000,
  );
  const deadLetters = useAnswer<DeadLetters>('dashboard/dead-letters', 10_000);
  // This is slow, so it is asked for again only when the notice on the same matter has changed.
  const ofAlerts = readiness.data?.checks.find(({ name }) => name === 'alerts')?.detail;
  const notWatched = useAnswer<string[]>(
    `dashboard/not-watched#${encodeURIComponent(ofAlerts ?? '')}`,
    300_000,
  );
  const failing = readiness.data?.checks.filter(({ ok }) => !ok).map(({ name }) => name);
  const state = failing?.length ? `The service is waiting on ${failing.join(', ')}.` : 'Every check passes.';
  return (
    <>
      <div class="heading">
        <h1>{readiness.error ?? (failing ? state : 'Health')}</h1>
      </div>
      <div class="columns">
        <Card title="Lag" aside={<span class="quiet">In offsets, every 2 seconds</span>}>
          <Loaded answer={lag}>
            {({ groups }) => (
              <Table head={['Stage', 'Lag', 'Reads', 'Group']}>
                {groups.map(({ role, group, topic, lag: offsets }) => (
                  <tr>
                    <td>{role}</td>
                    <td class="figure">{offsets === null ? 'no topic yet' : number(offsets)}</td>
                    <td>
                      <code>{topic}</code>
                    </td>
                    <td>
                      <code>{group}</code>
                    </td>
                  </tr>
                ))}
              </Table>
            )}
          </Loaded>
          <Loaded answer={staleWeeks}>
            {(weeks) => (
              <p class="quiet">
                {weeks === 0
                  ? 'The figures include every stored result.'
                  : `The figures of ${count(weeks, 'week')} are waiting for Aggregate.`}
              </p>
            )}
          </Loaded>
          {sessions.data?.waiting && (
            <p class="quiet">
              {count(
                sessions.data.waiting.ended,
                'session has ended and waits',
                'sessions have ended and wait',
              )}{' '}
              for a verdict, and {count(sessions.data.waiting.open, 'is', 'are')} still open.
            </p>
          )}
        </Card>
        <Card title="Checks">
          <Loaded answer={readiness}>
            {({ checks }) => (
              <ul class="rows">
                {withoutRepeats(checks).map(({ name, ok, notice, detail }) => (
                  <li>
                    <Badge tone={notice ? '' : ok ? 'good' : 'bad'}>
                      {notice ? 'notice' : ok ? 'ok' : 'fails'}
                    </Badge>{' '}
                    <strong>{name}</strong> <span class="quiet">{detail}</span>
                  </li>
                ))}
              </ul>
            )}
          </Loaded>
        </Card>
      </div>
      <Card title="Dead letters">
        <Loaded answer={deadLetters}>{(letters) => <Letters {...letters} />}</Loaded>
      </Card>
      <Card title="Not watched for regressions">
        <Loaded answer={notWatched}>
          {(lines) =>
            lines.length === 0 ? (
              <Empty>Every app and tag with recent traffic is watched.</Empty>
            ) : (
              <ul class="rows">
                {lines.map((line) => (
                  <li>{line}</li>
                ))}
              </ul>
            )
          }
        </Loaded>
      </Card>
    </>
  );
}

/** In an outage, many checks fail for one reason, which is then given once. */
function withoutRepeats(checks: Readiness['checks']): Readiness['checks'] {
  const groups = new Map<unknown, Readiness['checks'][number]>();
  for (const check of checks) {
    const key =
      check.ok && !check.notice ? check : `${check.ok} ${check.detail.replace(/ \(since .*\)$/, '')}`;
    const first = groups.get(key);
    groups.set(key, first ? { ...first, name: `${first.name}, ${check.name}` } : check);
  }
  return [...groups.values()];
}

function Letters({ topic, reasons, partial }: DeadLetters): VNode {
  if (reasons.length === 0) return <Empty>No dead letter is waiting.</Empty>;
  return (
    <>
      <p class="quiet">
        These records are on <code>{topic}</code>, and no redrive has taken them.{' '}
        {partial && 'Only the latest few thousand are counted.'} A record that is itself malformed fails again
        in a redrive. <code>afterthought redrive --dismiss</code> gives up on all of these, so that new ones
        stand out.
      </p>
      <ul class="rows">
        {reasons.map(({ reason, count: letters, detail }) => {
          const { meaning, remedy, command } = REASONS[reason] ?? {};
          return (
            <li>
              <p>
                <Badge tone="bad">{reason}</Badge> <strong>{count(letters, 'record')}.</strong> {meaning}
              </p>
              <p class="quiet">
                For example: <bdi>{detail}</bdi>
              </p>
              {command && (
                <p>
                  {remedy} Then run <code>{command}</code>.
                </p>
              )}
            </li>
          );
        })}
      </ul>
    </>
  );
}
