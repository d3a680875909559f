import type { JsonObject } from '../../../contract/json.js';
import { readTrace, type Outcome, type Step } from '../spans/trace.js';

/** A trace is read once this much has come after its last step. That bounds the memory that a file takes. */
const MAX_OPEN = { steps: 50_000, chars: 64 * 1024 * 1024 };

export interface StepRow {
  line: number;
  place: string;
  raw: JsonObject;
  step: Step;
}

/** Holds the steps of each trace until the rest of them have been read, since other traces' steps lie between. */
export class OpenTraces {
  /** The trace that was added to longest ago comes first. */
  readonly #traces = new Map<unknown, { rows: StepRow[]; chars: number }>();
  #steps = 0;
  #chars = 0;

  *add(row: StepRow): Generator<StepRow & Outcome> {
    const key = row.step.traceId || row;
    const trace = this.#traces.get(key) ?? { rows: [], chars: 0 };
    const chars = JSON.stringify(row.raw).length;
    trace.rows.push(row);
    trace.chars += chars;
    this.#traces.delete(key);
    this.#traces.set(key, trace);
    this.#steps += 1;
    this.#chars += chars;
    yield* this.#closeWhile(() => this.#steps > MAX_OPEN.steps || this.#chars > MAX_OPEN.chars);
  }

  closeAll(): Generator<StepRow & Outcome> {
    return this.#closeWhile(() => true);
  }

  *#closeWhile(isTooMuch: () => boolean): Generator<StepRow & Outcome> {
    if (!isTooMuch()) return;
    for (const [key, { rows, chars }] of this.#traces) {
      this.#traces.delete(key);
      this.#steps -= rows.length;
      this.#chars -= chars;
      const outcomes = readTrace(
        rows.map(({ step }) => step),
        true,
      );
      for (const row of rows) yield { ...row, ...(outcomes.get(row.step) as Outcome) };
      if (!isTooMuch()) return;
    }
  }
}
