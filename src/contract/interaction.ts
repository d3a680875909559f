import { z } from 'zod';
import { documentsSchema, toolCallsSchema, type Document, type ToolCall } from './evidence.js';

export const ANONYMOUS = 'anonymous';
export const DEFAULT_APP = 'default';
export const MAX_ID_CHARS = 256;
export const TAG_LIMITS = { count: 16, nameChars: 64, valueChars: 256 };

export const turnSchema = z.object({ role: z.string(), content: z.string() });
export type Turn = z.infer<typeof turnSchema>;

export const contextSchema = z.record(z.string(), z.unknown());

export const versionSchema = z
  .string()
  .nullable()
  .default(null)
  .describe('What you shipped: a prompt or release version.');

export const tagsSchema = z
  .record(z.string(), z.string())
  .default({})
  .describe('Who asked, and about what: for example language, plan or feature.');

export const lessonsSchema = z
  .object({ shown: z.array(z.string()), withheld: z.array(z.string()) })
  .default({ shown: [], withheld: [] })
  .describe('The ids of the lessons that recall showed and withheld for this reply.');
export type LessonChoice = z.infer<typeof lessonsSchema>;

const id = z.string().max(MAX_ID_CHARS);

/** An interaction as a producer sends it. */
export const interactionSchema = z.object({
  input_text: z.string().describe('What the user asked.'),
  output_text: z.string().describe('What the AI replied. An empty reply is valid, and scores badly.'),
  event_id: id.nullish().describe('Unique within an app. Default: a hash of the event.'),
  occurred_at: z
    .union([z.string(), z.number()])
    .nullish()
    .describe("ISO 8601 or epoch. Default: the Kafka record's time."),
  user_id: id.nullish(),
  session_id: id.nullish(),
  task_id: id.nullish(),
  app: id.nullish().describe('The workspace.'),
  model: id.nullish(),
  history: z.array(turnSchema).nullish().describe('Earlier turns, the system prompt and tool results.'),
  context: contextSchema.nullish().describe('Shown to the judge, and stored.'),
  reflect: z.boolean().nullish().describe('False: no judge is called, and no text or memory is kept.'),
  version: versionSchema,
  tags: tagsSchema,
  documents: documentsSchema,
  tool_calls: toolCallsSchema,
  lessons: lessonsSchema,
  sequence: z
    .int()
    .min(0)
    .nullish()
    .describe(
      "Orders a session's turns that have the same time. Default: the record's offset, or the row's place.",
    ),
});

/** An interaction as the producer client takes it. The client turns numbers, booleans and words into text. */
export type InteractionEvent = Omit<z.input<typeof interactionSchema>, 'version' | 'tags' | 'documents'> & {
  documents?: readonly (string | { id?: string | number | null; text: string })[] | null;
  version?: string | number | null;
  tags?: Record<string, string | number | boolean | null | undefined> | readonly string[] | null;
};

/** An interaction with its defaults filled in. */
export interface Interaction {
  input_text: string;
  output_text: string;
  event_id: string;
  occurred_at: string;
  occurred_at_defaulted: boolean;
  /** Set if the event gave only a date. It is passed on as that, because only the service knows the zone. */
  date?: string;
  user_id: string;
  session_id: string | null;
  task_id: string | null;
  app: string;
  model: string | null;
  history: Turn[];
  context: Record<string, unknown> | null;
  reflect: boolean;
  version: string | null;
  tags: Record<string, string>;
  documents: Document[];
  tool_calls: ToolCall[];
  lessons: LessonChoice;
  sequence?: number;
  /** Set for a reply that is read back from the store, whose text has been masked and may have been clipped. */
  stored?: { truncated: boolean; leakedSecret: boolean };
}
