import cases from '../../queries/cases.js';
import { commandFor } from '../ask.js';
import { escapeControls } from '../terminal.js';

export const casesCommand = commandFor(cases, {
  needsRows: true,
  table: ({ rows }) => rows.map((row) => escapeControls(JSON.stringify(row))).join('\n'),
});
