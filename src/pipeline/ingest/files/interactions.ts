import type { Interaction } from '../../../contract/interaction.js';
import { isJsonObject, type JsonObject } from '../../../contract/json.js';
import { messageOf } from '../../../platform/runtime/errors.js';
import type { LeftOut } from '../dimensions.js';
import { describeMissing, shapeOf } from '../fields.js';
import type { Message } from '../messages/read.js';
import { normalise, type Arrival, type InputOptions } from '../normalise.js';
import { COLUMN_NAMES, keysAmong } from '../shapes/columns.js';
import { readTrace, type Outcome, type SkipReason, type Step } from '../spans/trace.js';
import { recordsIn } from './containers.js';
import { readRows, type Expected, type Source } from './rows.js';

export type FileRow =
  | {
      kind: 'interaction';
      line: number;
      interaction: Interaction;
      raw: unknown;
      leftOut: LeftOut[];
      turns?: Message[];
    }
  | { kind: 'passed_over'; line: number; reason: SkipReason }
  /** `isReply` is set for the step of a trace that holds a reply, and is invalid in some other way. */
  | { kind: 'bad'; line: number; detail: string; isReply?: true };

/** Streams a file's interactions. The steps of traces come after the other rows, or once their trace is complete. */
export async function* readInteractions(source: Source, options: InputOptions): AsyncGenerator<FileRow> {
  const { fieldMap } = options;
  const arrival = { ...options, time: Date.now() };
  const traces = new TracesOfFile(arrival);
  let position = 0;

  function* rowsOf(line: number, raw: unknown, mayHoldMore: boolean): Generator<FileRow> {
    // The position leaves out the file name, so that importing a renamed file creates no duplicates.
    const place = `row ${position + 1}`;
    let step;
    try {
      const shape = shapeOf(raw, fieldMap);
      step = typeof shape === 'object' && isJsonObject(raw) && shape.stepOf?.(raw);
    } catch (error) {
      position += 1;
      yield unreadable(line, error);
      return;
    }
    const row = step ? undefined : rowOf({ line, place, raw }, arrival);
    const records =
      row?.kind === 'bad' && mayHoldMore && recordsIn(raw, (one) => shapeOf(one, fieldMap) !== 'unknown');
    if (Array.isArray(records)) {
      for (const record of records) yield* rowsOf(line, record, false);
      return;
    }
    position += 1;
    // An event of another kind ends the traces before it, so that results keep the order of their rows.
    if (row?.kind === 'interaction') yield* traces.closeAll();
    if (step && isJsonObject(raw)) yield* traces.add({ line, place, raw, step });
    else if (row) yield records ? { kind: 'bad', line, detail: records } : row;
  }

  for await (const { line, content } of await readRows(source, tableOfInteractions(options))) {
    if (content.kind === 'value')
      yield* rowsOf(line, options.needsNoReply ? withReply(content.value) : content.value, true);
    else {
      position += 1;
      yield { kind: 'bad', line, detail: content.detail };
    }
  }
  yield* traces.closeAll();
}

function rowOf(
  { line, place, raw }: { line: number; place: string; raw: unknown },
  arrival: Omit<Arrival, 'place'>,
): FileRow {
  try {
    const event = normalise(raw, { ...arrival, place });
    return event.kind === 'interaction'
      ? { ...event, line, raw }
      : { kind: 'bad', line, detail: event.detail };
  } catch (error) {
    return unreadable(line, error);
  }
}

/** What becomes of each step of a whole trace, from a file or from the spans topic. */
export function rowsOfTrace(rows: readonly StepRow[], arrival: Omit<Arrival, 'place'>): FileRow[] {
  const outcomes = readTrace(rows.map(({ step }) => step));
  return rows.map((row) => {
    const outcome = outcomes.get(row.step) as Outcome;
    if ('gained' in outcome) {
      // The user and the session are part of a default id, so they stand in the event itself.
      const { user_id, session_id } = outcome.gained;
      const read = rowOf(
        { ...row, raw: { user_id, session_id, ...withoutEmpty(row.raw) } },
        { ...arrival, ...outcome },
      );
      return read.kind === 'bad' ? { ...read, isReply: true } : read;
    }
    // Reading it by itself gives the cause.
    return outcome.skipped === 'no_conversation'
      ? rowOf(row, arrival)
      : { kind: 'passed_over', line: row.line, reason: outcome.skipped };
  });
}

function withReply(raw: unknown): unknown {
  if (!isJsonObject(raw)) return raw;
  const has = (names: string[]): boolean => keysAmong(raw, names).length > 0;
  return has(COLUMN_NAMES.input_text) && !has(COLUMN_NAMES.output_text) ? { ...raw, output_text: '' } : raw;
}

function unreadable(line: number, error: unknown): FileRow {
  return { kind: 'bad', line, detail: `could not be read: ${messageOf(error)}` };
}

function withoutEmpty(row: object): object {
  return Object.fromEntries(Object.entries(row).filter(([, value]) => value !== null));
}

function tableOfInteractions({ fieldMap = {}, needsNoReply }: InputOptions): Expected {
  const lacking = (hasColumn: (name: string) => boolean): string[] =>
    Object.entries(COLUMN_NAMES)
      .filter(([field, names]) => !names.some(hasColumn) && !mappedColumns(field).some(hasColumn))
      .map(([field]) => field)
      .filter((field) => !needsNoReply || field !== 'output_text');
  const mappedColumns = (field: string): string[] =>
    fieldMap[field] ? [fieldMap[field], fieldMap[field].replace(/\..*/, '')] : [];
  return {
    fieldMap,
    isHeader: (hasColumn) =>
      lacking(hasColumn).length === 0 ||
      ['messages', 'conversations', 'conversation', ...mappedColumns('messages')].some(hasColumn) ||
      [
        ['request', 'response'],
        ['attributes', 'span_id'],
      ].some((pair) => pair.every((name) => hasColumn(name) || mappedColumns(name).some(hasColumn))),
    describeLack: (found, hasColumn) => describeMissing(lacking(hasColumn), found),
  };
}

/** A trace is read once this much has come after its last step. That bounds the memory that a file takes. */
const MAX_OPEN = { steps: 50_000, chars: 64 * 1024 * 1024 };

interface StepRow {
  line: number;
  place: string;
  raw: JsonObject;
  step: Step;
}

/** Holds the steps of each trace until the rest of them have been read, since other traces' steps lie between. */
class TracesOfFile {
  /** The trace that was added to longest ago comes first. */
  readonly #traces = new Map<unknown, { rows: StepRow[]; chars: number }>();
  #steps = 0;
  #chars = 0;

  constructor(private readonly arrival: Omit<Arrival, 'place'>) {}

  *add(row: StepRow): Generator<FileRow> {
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

  closeAll(): Generator<FileRow> {
    return this.#closeWhile(() => true);
  }

  *#closeWhile(isTooMuch: () => boolean): Generator<FileRow> {
    if (!isTooMuch()) return;
    for (const [key, { rows, chars }] of this.#traces) {
      this.#traces.delete(key);
      this.#steps -= rows.length;
      this.#chars -= chars;
      yield* rowsOfTrace(rows, this.arrival);
      if (!isTooMuch()) return;
    }
  }
}
