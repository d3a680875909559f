// What the assistant had to go on: the documents that were retrieved, and its tool calls with their results.
import { z } from 'zod';

const documentSchema = z.object({ id: z.string().nullable().default(null), text: z.string() });
export type Document = z.infer<typeof documentSchema>;

const toolCallSchema = z.object({
  name: z.string(),
  arguments: z.string().default(''),
  result: z.string().nullable().default(null).describe('Null if the log has none.'),
  failed: z.boolean().default(false).describe('The log marks the result as an error.'),
});
export type ToolCall = z.infer<typeof toolCallSchema>;

export const documentsSchema = z
  .array(documentSchema)
  .default([])
  .describe('What was retrieved for this reply.');
export const toolCallsSchema = z
  .array(toolCallSchema)
  .default([])
  .describe('The calls that were made between the request and the reply.');

export interface Evidence {
  documents: readonly Document[];
  tool_calls: readonly ToolCall[];
}

/** In a turn's text, a tool call is a line of the form `[tool call] name(arguments)`. */
export const TOOL_CALL = '[tool call] ';

/** A message that ends by calling a tool is one step of an agent's turn, and not its reply. */
export function endsInToolCall(text: string): boolean {
  return text.endsWith(')') && /^\[tool call\] [^\s(]*\(/m.test(text);
}
