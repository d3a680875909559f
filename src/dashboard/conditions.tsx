import type { VNode } from 'preact';
import type { Choices } from '../queries/views/responses.js';
import { go, here, type Changes } from './address.js';
import { labelOf } from './format.js';

interface Props extends Pick<Choices, 'dimensions' | 'subjectNames'> {
  /** Each is NAME=VALUE. */
  where: string[];
  also?: Changes;
}

/** Limits a view to one value of each of some dimensions. Each condition is a link that removes it. */
export function Conditions({ dimensions, where, also, ...names }: Props): VNode {
  const free = dimensions.filter(({ name }) => !where.some((condition) => condition.startsWith(`${name}=`)));
  return (
    <>
      {free.length > 0 && (
        <label>
          <span>Only</span>
          <select
            aria-label="Only"
            value=""
            onChange={({ currentTarget }) => go(here({ ...also, where: [...where, currentTarget.value] }))}
          >
            <option value="">Add a condition…</option>
            {free.map(({ name, values }) => (
              <optgroup label={name}>
                {values.map((value) => (
                  <option value={`${name}=${value}`}>
                    {name} {labelOf(name, value, names)}
                  </option>
                ))}
              </optgroup>
            ))}
          </select>
        </label>
      )}
      {where.map((condition) => (
        <a
          class="button chip"
          aria-label={`Remove ${condition}`}
          href={here({ ...also, where: where.filter((other) => other !== condition) })}
        >
          {condition.replace(
            /^(.*?)=(.*)/s,
            (_, name: string, value: string) => `${name} ${labelOf(name, value, names)}`,
          )}{' '}
          ×
        </a>
      ))}
    </>
  );
}
