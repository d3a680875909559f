import type { VNode } from 'preact';
import { useRef, useState } from 'preact/hooks';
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
  // A key only moves through the list, so what it lands on waits for Enter or the button.
  const [chosen, choose] = useState('');
  const byKey = useRef(false);
  const add = (condition: string): void => {
    choose('');
    if (condition) go(here({ ...also, where: [...where, condition] }));
  };
  return (
    <>
      {free.length > 0 && (
        <label>
          <span>Only</span>
          <select
            aria-label="Only"
            value={chosen}
            onPointerDown={() => (byKey.current = false)}
            onKeyDown={({ key }) => (key === 'Enter' ? add(chosen) : (byKey.current = true))}
            onChange={({ currentTarget }) => (byKey.current ? choose : add)(currentTarget.value)}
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
      {chosen && <button onClick={() => add(chosen)}>Add</button>}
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
