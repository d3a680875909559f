import type { VNode } from 'preact';
import type { Choices } from '../queries/views/responses.js';
import { go, here, type Changes } from './address.js';

interface Props {
  dimensions: Choices['dimensions'];
  /** Each is NAME=VALUE. */
  where: string[];
  also?: Changes;
}

/** Limits a view to one value of each of some dimensions. Each condition is a link that removes it. */
export function Conditions({ dimensions, where, also }: Props): VNode {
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
                    {name} {value}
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
          {condition.replace('=', ' ')} ×
        </a>
      ))}
    </>
  );
}
