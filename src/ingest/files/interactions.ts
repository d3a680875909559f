import type { Interaction } from '../../contract/interaction.js';
import { messageOf } from '../../runtime/errors.js';
import type { LeftOut } from '../dimensions.js';
import { normalise, type Arrival, type InputOptions } from '../normalise.js';
import type { Bytes } from './bytes.js';
import { readRows, type Expected } from './rows.js';

export type FileRow =
  | { kind: 'interaction'; line: number; interaction: Interaction; raw: unknown; leftOut: LeftOut[] }
  | { kind: 'bad'; line: number; detail: string };

/** Streams interactions from JSON Lines, a JSON array, CSV or TSV. The format is detected from the content. */
export async function* readInteractions(bytes: Bytes, reading: InputOptions): AsyncGenerator<FileRow> {
  const time = Date.now();
  let position = 0;
  for await (const { line, content } of await readRows(bytes, tableOfInteractions(reading))) {
    // The position leaves out the file name, so that importing a renamed file creates no duplicates.
    const place = `row ${++position}`;
    if (content.kind === 'unreadable') {
      yield { kind: 'bad', line, detail: content.detail };
      continue;
    }
    yield rowOf(line, content.value, { ...reading, place, time });
  }
}

function rowOf(line: number, raw: unknown, arrival: Arrival): FileRow {
  try {
    const event = normalise(raw, arrival);
    return event.kind === 'interaction'
      ? { ...event, line, raw }
      : { kind: 'bad', line, detail: event.detail };
  } catch (error) {
    return { kind: 'bad', line, detail: `could not be read: ${messageOf(error)}` };
  }
}

function tableOfInteractions({ fieldMap = {} }: InputOptions): Expected {
  return {
    fieldMap,
    noHeader:
      'no header with input_text and output_text was found. For columns with other names, set FIELD_MAP.',
    isHeader(hasColumn) {
      const has = (field: string): boolean => hasColumn(field) || hasColumn(fieldMap[field] ?? field);
      return (
        (has('input_text') && has('output_text')) || has('messages') || (has('request') && has('response'))
      );
    },
  };
}
