import type { VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import type { Alert, AlertState } from '../contract/alert.js';
import { given, go, here, inView, query, type Changes } from './address.js';
import { Comparison } from './comparison.js';
import { Conditions } from './conditions.js';
import { addDays, describeSlice, labelOf, time } from './format.js';
import { Empty, Filters, Input, Loaded, Select, type ViewProps } from './parts.js';
import { useAnswer } from './requests.js';

/** A tag of this name is offered as `tag:weeks`. */
const WEEKS = 'weeks';

export function CompareView(props: ViewProps): VNode {
  const alert = props.search.get('alert');
  return alert === null ? <ChosenSides {...props} /> : <SidesOfAlert id={alert} zone={props.choices.zone} />;
}

function SidesOfAlert({ id, zone }: { id: string; zone: string }): VNode {
  const answer = useAnswer<Alert & Pick<AlertState, 'subject_name'>>(`dashboard/alert${query({ id })}`);
  return (
    <Loaded answer={answer}>
      {(alert) => {
        const { app, judge, slice, since, noticed_at } = alert;
        const where = Object.entries(slice).map((pair) => pair.join('='));
        return (
          <>
            <div class="heading">
              <h1>
                {[app, describeSlice(alert)].filter(Boolean).join(', ')}: the alert against its baseline
              </h1>
              <a href={inView('compare', { app })}>Compare something else</a>
            </div>
            <p class="quiet">
              The sessions from {time(since, zone)} until the alert at {time(noticed_at, zone)}, against the
              28 days before them.
            </p>
            <Comparison
              asked={{ alert: id }}
              names={['the baseline', 'the alert']}
              sides={[undefined, { app, judge, where, from: since, to: noticed_at }]}
            />
          </>
        );
      }}
    </Loaded>
  );
}

function ChosenSides({ search, choices, judge }: ViewProps): VNode {
  const dimensions = choices.dimensions.map((one) =>
    one.name === WEEKS ? { ...one, name: `tag:${WEEKS}` } : one,
  );
  const comparable = dimensions.filter(({ values }) => values.length > 1);
  const by = search.get('by') ?? comparable.find(({ name }) => name !== 'subject')?.name ?? WEEKS;
  const values = by === WEEKS ? choices.weeks : (dimensions.find(({ name }) => name === by)?.values ?? []);
  const [a, b] = [search.get('a') ?? values.at(-2), search.get('b') ?? values.at(-1)];
  // The defaults go into the address, so that a link shows the same after the next release. Versions belong to one app.
  const lacksApp = !search.has('by') && !search.has('app') && choices.apps.length > 1;
  const isSettled = !lacksApp && choices.app === (search.get('app') ?? '');
  useEffect(() => {
    if (lacksApp) go(here({ app: choices.busiestApp }), { replace: true });
    else if (
      isSettled &&
      a !== undefined &&
      b !== undefined &&
      !(search.has('a') && search.has('b') && search.has('judge'))
    )
      go(here({ judge, by, a, b }), { replace: true });
  });
  const where = search.getAll('where');
  const common = { judge, ...given('app', 'where', 'without') };
  const range = { from: search.get('from') ?? choices.weeks[0], to: search.get('to') };
  const sideOf = (value: string): Changes =>
    by === WEEKS
      ? { where, from: value, to: Date.parse(value) ? addDays(value, 6) : '' }
      : { ...range, where: [...where, `${by}=${value}`] };
  const nameOf = (value: string): string => (by === WEEKS ? `Week of ${value}` : labelOf(by, value, choices));
  const options = values.map((value): [string, string] => [value, labelOf(by, value, choices)]);
  const chosen = { by, a, b };
  return (
    <>
      <div class="heading">
        <h1>Did it get worse, and for whom?</h1>
      </div>
      <Filters>
        <Select
          label="Compare"
          name="by"
          value={by}
          also={{ a: '', b: '' }}
          options={[...comparable.map(({ name }) => name), WEEKS]}
        />
        <Select label="Before" name="a" value={a ?? ''} also={chosen} options={options} />
        <Select label="After" name="b" value={b ?? ''} also={chosen} options={options} />
        {by !== WEEKS && (
          <>
            <Input label="From" name="from" type="date" value={search.get('from')} />
            <Input label="To" name="to" type="date" value={search.get('to')} />
          </>
        )}
        <Conditions {...choices} dimensions={dimensions.filter(({ name }) => name !== by)} where={where} />
        <Select
          label="Ignore"
          name="without"
          value={search.get('without')}
          options={[
            ['', 'No tag'],
            ...dimensions.map(({ name }) => name).filter((name) => ![by, 'version', 'model'].includes(name)),
          ]}
        />
      </Filters>
      {!isSettled ? (
        <p class="loading">Loading…</p>
      ) : a !== undefined && a === b ? (
        <Empty>Both sides are {nameOf(a)}. Choose two different ones.</Empty>
      ) : a === undefined || b === undefined ? (
        <Empty>
          There is nothing to compare yet. That takes two weeks of traffic, or events with two versions,
          models or values of a tag.
        </Empty>
      ) : (
        <Comparison
          asked={
            by === WEEKS
              ? { ...common, weeks: `${a},${b}` }
              : { ...common, ...chosen, ...given('from', 'to') }
          }
          names={[nameOf(a), nameOf(b)]}
          sides={[sideOf(a), sideOf(b)]}
        />
      )}
    </>
  );
}
