// The small parts that all views are made of.
import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Choices, Estimate } from '../queries/views/responses.js';
import { go, here, type Changes } from './address.js';
import { signed, withInterval } from './format.js';
import type { Answer } from './requests.js';

export interface ViewProps {
  search: URLSearchParams;
  choices: Choices;
  judge: string;
}

interface Children {
  children?: ComponentChildren;
}

export function Loaded<Data>({
  answer,
  children,
}: {
  answer: Answer<Data>;
  children: (data: Data) => ComponentChildren;
}): VNode {
  if (answer.data !== undefined) return <>{children(answer.data)}</>;
  if (answer.error === undefined)
    return (
      <p class="loading" role="status">
        Loading…
      </p>
    );
  if (answer.isRefusal)
    return (
      <p class="note" role="status">
        {answer.error}
      </p>
    );
  return (
    <div class="failure" role="alert">
      <p>This could not be loaded. {answer.error}</p>
      <button onClick={answer.reload}>Try again</button>
    </div>
  );
}

export function Card({
  title,
  aside,
  children,
}: Children & { title: string; aside?: ComponentChildren }): VNode {
  return (
    <section class="card" aria-label={title}>
      <header>
        <h2>{title}</h2>
        {aside}
      </header>
      {children}
    </section>
  );
}

export function Empty({ children }: Children): VNode {
  return <p class="empty">{children}</p>;
}

export function Badge({ tone = '', children }: Children & { tone?: '' | 'bad' | 'good' }): VNode {
  return (
    <span class={`badge ${tone}`} dir="auto">
      {children}
    </span>
  );
}

export function Table({ head, children }: Children & { head: string[] }): VNode {
  return (
    <div class="scrolls" tabIndex={0}>
      <table>
        <thead>
          <tr>
            {head.map((name) => (
              <th scope="col">{name}</th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}

/** On a phone, all but the search and the conditions that apply are folded away. */
export function Filters({ children }: Children): VNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <div class={`card filters ${isOpen ? '' : 'folded'}`}>
      <button class="unfold" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
        Filters
      </button>
      {children}
    </div>
  );
}

export function Pages({ offset, size, next }: { offset: number; size: number; next: number | null }): VNode {
  const link = (text: string, to: number): VNode => (
    <a class="button" href={here({ offset: to || '' })} onClick={() => scrollTo(0, 0)}>
      {text}
    </a>
  );
  return (
    <p class="actions">
      {offset > size && link('First page', 0)}
      {offset > 0 && link('Previous page', Math.max(0, offset - size))}
      {next !== null && link('Next page', next)}
    </p>
  );
}

interface FilterProps {
  label: string;
  name: string;
  value: string | null;
  /** Other parameters that change with this one. */
  also?: Changes;
}

/** A filter that changes one parameter of the address. An option is a value, or a value and its label. */
export function Select({
  label,
  name,
  value,
  also,
  options,
}: FilterProps & { options: (string | [string, string])[] }): VNode {
  const pairs = options.map((option) => (typeof option === 'string' ? [option, option] : option));
  // A shared link may name a value that is no longer offered.
  if (value && !pairs.some(([offered]) => offered === value)) pairs.push([value, value]);
  return (
    <label>
      <span>{label}</span>
      <select
        aria-label={label}
        value={value ?? ''}
        onChange={({ currentTarget }) => go(here({ ...also, [name]: currentTarget.value }))}
      >
        {pairs.map(([offered, text]) => (
          <option value={offered}>{text}</option>
        ))}
      </select>
    </label>
  );
}

const INPUTS = {
  date: {},
  search: { placeholder: 'Words, or an event, session or user id' },
  number: { min: 0, max: 1, step: 0.05 },
};

export function Input({
  label,
  name,
  value,
  also,
  type,
}: FilterProps & { type: keyof typeof INPUTS }): VNode {
  // The field is left alone while someone types in it, and follows the address when that changes.
  const follow = (input: HTMLInputElement | null): void => {
    if (!input || input.dataset.shown === (value ?? '')) return;
    input.dataset.shown = value ?? '';
    if (input.value !== input.dataset.shown) input.value = input.dataset.shown;
  };
  // A date changes with each digit that is typed, and is empty while its day or month is 0.
  const change = ({ value: text, validity }: HTMLInputElement): void => {
    if (!validity.badInput && (type !== 'date' || !text.startsWith('0'))) go(here({ ...also, [name]: text }));
  };
  return (
    <label class={type}>
      <span>{label}</span>
      <input
        {...INPUTS[type]}
        type={type}
        dir="auto"
        ref={follow}
        onChange={({ currentTarget }) => change(currentTarget)}
        onInput={({ currentTarget }) =>
          type === 'search' && currentTarget.value === '' && change(currentTarget)
        }
      />
    </label>
  );
}

/** A change and its interval, drawn about zero. All rows of a list share `range`, which is the largest size among them. */
export function Interval({
  estimate,
  range,
  tone,
}: {
  estimate: Estimate;
  range: number;
  tone: string;
}): VNode {
  const at = (value: number | null): string => `${50 + (46 * (value ?? estimate.value)) / range}%`;
  return (
    <svg class={`interval ${tone}`} role="img" aria-label={withInterval(estimate, signed)}>
      <line class="zero" x1="50%" x2="50%" y1="0" y2="100%" />
      <line class="span" x1={at(estimate.low)} x2={at(estimate.high)} y1="50%" y2="50%" />
      <circle cx={at(estimate.value)} cy="50%" r="4" />
    </svg>
  );
}

export function rangeOf(values: (number | null)[]): number {
  return Math.max(0.05, ...values.map((value) => Math.abs(value ?? 0)));
}

export function toneOf({ low, high }: Pick<Estimate, 'low' | 'high'>): '' | 'bad' | 'good' {
  return (high ?? 0) < 0 ? 'bad' : (low ?? 0) > 0 ? 'good' : '';
}
