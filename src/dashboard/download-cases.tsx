import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Answer } from '../queries/question.js';
import { query, type Changes } from './address.js';
import { count } from './format.js';
import { request } from './requests.js';

/** Saves what `afterthought cases` gives for these filters. */
export function DownloadCases({ filters }: { filters: Changes }): VNode {
  const path = `dashboard/cases${query(filters)}`;
  const [state, setState] = useState<{ path: string; message?: string }>();
  async function download(): Promise<string> {
    const { rows, notes, why_empty } = await request<Answer>(path);
    if (why_empty !== null) return [why_empty, ...notes].join(' ');
    const href = URL.createObjectURL(new Blob(rows.map((row) => `${JSON.stringify(row)}\n`)));
    Object.assign(document.createElement('a'), { href, download: 'cases.jsonl' }).click();
    URL.revokeObjectURL(href);
    return [`Saved ${count(rows.length, 'case')}, for afterthought experiment.`, ...notes].join(' ');
  }
  function start(): void {
    setState({ path });
    void download()
      .catch((error: unknown) => (error as Error).message)
      .then((message) => setState({ path, message }));
  }
  const shown = state?.path === path ? state : undefined;
  return (
    <>
      <button onClick={start} disabled={shown && shown.message === undefined}>
        Download as cases
      </button>
      <span class="quiet" aria-live="polite">
        {shown?.message}
      </span>
    </>
  );
}
