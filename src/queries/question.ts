// A question is defined once, in a file of questions/. Its command, route and MCP tool are made from that definition.
import { readdirSync } from 'node:fs';
import { z } from 'zod';
import { Calendar } from '../contract/week.js';
import type { Cluster } from '../platform/kafka/driver/cluster.js';
import type { Settings } from '../platform/settings/settings.js';
import type { Store } from '../platform/store/store.js';
import { weekTimezone } from '../platform/store/week-timezone.js';
import { PAGING, readParameters, withSubjectIds } from './parameters.js';

const DEFAULT_LIMIT = 100;

const ENVELOPE = {
  next_offset: z.int().nullable().describe('The offset of the next page. Null on the last one.'),
  notes: z.array(z.string()).describe('What a reader must know about these rows.'),
  why_empty: z
    .string()
    .nullable()
    .describe('If there are no rows, what was searched and how fresh the store is.'),
};
type Envelope = z.infer<z.ZodObject<typeof ENVELOPE>>;

export interface Sources {
  store: Store;
  settings: Settings;
  /** Undefined without a broker. */
  cluster?: () => Promise<Cluster>;
}

export interface Page {
  limit: number;
  offset: number;
}

interface Definition<Input extends z.ZodRawShape, Output extends { rows: z.ZodArray }> {
  name: string;
  /** Says what the answer holds, and when to ask. An agent has nothing else to go by. */
  description: string;
  /** `limit` and `offset` are added. */
  input: Input;
  /** `next_offset`, `notes` and `why_empty` are added. */
  output: Output;
  /** A request that makes no sense throws a UsageError. */
  answer(
    sources: Sources & { calendar: Calendar },
    input: z.infer<z.ZodObject<Input & typeof PAGING>>,
    page: Page,
  ): Promise<
    z.infer<z.ZodObject<Output>> & Pick<Envelope, 'next_offset'> & Partial<Omit<Envelope, 'next_offset'>>
  >;
}

export type Answer<Row = unknown> = Envelope & { rows: Row[] };

export interface Question<Output = Answer> {
  name: string;
  description: string;
  input: z.ZodObject;
  output: z.ZodObject;
  /** `limit` applies unless `given` has its own. */
  ask(sources: Sources, given: object, limit?: number): Promise<Output>;
}

export type AnswerOf<Asked extends Question> = Awaited<ReturnType<Asked['ask']>>;

export function defineQuestion<Input extends z.ZodRawShape, Output extends { rows: z.ZodArray }>(
  definition: Definition<Input, Output>,
): Question<z.infer<z.ZodObject<Output>> & Envelope> {
  const { name, description } = definition;
  const shape = { ...definition.input, ...PAGING };
  return {
    name,
    description,
    input: z.strictObject(shape),
    output: z.object({ ...definition.output, ...ENVELOPE }),
    async ask(sources, given, defaultLimit = DEFAULT_LIMIT) {
      const input = await withSubjectIds(sources.store, readParameters(shape, given));
      const { limit = defaultLimit, offset = 0, app } = input as Partial<Page> & { app?: string };
      const calendar = new Calendar((await weekTimezone(sources.store)) ?? sources.settings.WEEK_TIMEZONE);
      const answer = await definition.answer({ ...sources, calendar }, input, { limit, offset });
      const common: Omit<Envelope, 'why_empty'> = {
        next_offset: answer.next_offset,
        notes: answer.notes ?? [],
      };
      if ((answer as Answer).rows.length > 0) return { ...answer, ...common, why_empty: null };
      const searched = Object.entries(given).map(
        ([key, value]) =>
          `${key} ${[value]
            .flat()
            .map((one) => JSON.stringify(one))
            .join(' and ')}`,
      );
      const why = [
        offset > 0 ? 'There are no rows at this offset.' : (answer.why_empty ?? 'Nothing matches.'),
        `The search was for ${name}, with ${searched.join(', ') || 'no filter'}.`,
        await describeFreshness(sources.store, app),
      ];
      return { ...answer, ...common, why_empty: why.join(' ') };
    },
  };
}

/** Having found nothing means little if the store has stopped receiving results. */
export async function describeFreshness(store: Store, app = ''): Promise<string> {
  const { newest, judged } = await store.row<Record<'newest' | 'judged', string | null>>(
    `SELECT maxOrNull(occurred_at) AS newest, maxOrNull(reflected_at) AS judged FROM reflection_rows
     WHERE {app:String} = '' OR app = {app:String}`,
    { app },
  );
  const reply = app ? `reply of the app ${app}` : 'reply';
  if (newest === null || judged === null)
    return `The store holds no ${reply}, so this says nothing about quality.`;
  const [first, last, now] = [newest, judged, new Date().toISOString()].map((at) => `${at.slice(0, 16)}Z`);
  return `The store's newest ${reply} is from ${first}, the last verdict was made at ${last}, and it is now ${now}.`;
}

/** Reads one row more than the page holds, which shows whether there is another page. */
export async function readPage<Row>(
  { limit, offset }: Page,
  read: Row[] | ((page: Page) => Promise<Row[]>),
): Promise<{ rows: Row[]; next_offset: number | null }> {
  const rows = Array.isArray(read) ? read.slice(offset) : await read({ limit: limit + 1, offset });
  return { rows: rows.slice(0, limit), next_offset: rows.length > limit ? offset + limit : null };
}

export function allQuestions(): Promise<Question[]> {
  const folder = new URL('questions/', import.meta.url);
  const files = readdirSync(folder).filter((file) => /^[\w-]+\.[jt]s$/.test(file));
  return Promise.all(
    files.map(async (file) => ((await import(folder.href + file)) as { default: Question }).default),
  );
}
