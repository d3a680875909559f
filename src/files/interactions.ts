import type { Interaction } from '../events/interaction.js';
import { normalise } from '../events/normalise.js';
import { readJsonLines } from './json-lines.js';

export type FileRow =
  | { kind: 'interaction'; line: number; interaction: Interaction; raw: unknown }
  | { kind: 'bad'; line: number; detail: string };

/** The interactions in a JSON Lines stream. */
export async function* readInteractions(
  bytes: AsyncIterable<Buffer>,
  defaultUserId: string,
): AsyncGenerator<FileRow> {
  const time = Date.now();
  let position = 0;
  for await (const { line, content } of readJsonLines(bytes)) {
    // The place leaves out the file's name, so that importing a renamed file adds nothing.
    const place = `row ${++position}`;
    if (content.kind === 'unreadable') {
      yield { kind: 'bad', line, detail: `${content.detail} (each line must be one JSON object)` };
      continue;
    }
    const event = normalise(content.value, { place, time, defaultUserId });
    yield event.kind === 'interaction'
      ? { kind: 'interaction', line, interaction: event.interaction, raw: content.value }
      : { kind: 'bad', line, detail: event.detail };
  }
}
