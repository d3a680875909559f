import type { VNode } from 'preact';
import { given, inView, type Changes } from './address.js';
import { Comparison } from './comparison.js';
import { Conditions } from './conditions.js';
import { addDays, labelOf } from './format.js';
import { Empty, Input, Select, type ViewProps } from './parts.js';

/** A tag of this name is offered as `tag:weeks`. */
const WEEKS = 'weeks';

export function CompareView({ search, choices, judge }: ViewProps): VNode {
  const alert = search.get('alert');
  if (alert !== null) {
    return (
      <>
        <div class="heading">
          <h1>The alert's sessions against their baseline</h1>
          <a href={inView('compare')}>Compare something else</a>
        </div>
        <Comparison asked={{ alert }} names={['Baseline', 'At the alert']} sides={[undefined, { alert }]} />
      </>
    );
  }

  const dimensions = choices.dimensions.map((one) =>
    one.name === WEEKS ? { ...one, name: `tag:${WEEKS}` } : one,
  );
  const comparable = dimensions.filter(({ values }) => values.length > 1);
  const by = search.get('by') ?? comparable.find(({ name }) => name !== 'subject')?.name ?? WEEKS;
  const values = by === WEEKS ? choices.weeks : (dimensions.find(({ name }) => name === by)?.values ?? []);
  const [a, b] = [search.get('a') ?? values.at(-2), search.get('b') ?? values.at(-1)];
  const where = search.getAll('where');
  const common = { judge, ...given('app', 'where') };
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
      <div class="card filters">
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
      </div>
      {a === undefined || b === undefined ? (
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
