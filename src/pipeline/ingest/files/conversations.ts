// Gives an interaction for every reply of a row that holds a whole conversation, and counts each reply once.
//
// A row's last reply keeps the id that the row has by itself, as on the topic. That id can depend on the row's
// place, so it cannot be worked out when the reply comes again as an earlier one. Such a reply is recognised by its
// text: within the file it is left out, and if the store has it, it takes the stored id and time.
import { pMapIterable } from 'p-map';
import { endsInToolCall } from '../../../contract/evidence.js';
import { shortHash } from '../../../contract/ids.js';
import { MAX_ID_CHARS, type Interaction } from '../../../contract/interaction.js';
import { InvalidEvent, mapStrings } from '../../../contract/json.js';
import { readTime } from '../../../contract/time.js';
import { asSeen } from '../messages/as-seen.js';
import { conversationOf } from '../messages/conversation.js';
import type { Message } from '../messages/read.js';
import { member } from '../values.js';
import type { FileRow } from './interactions.js';

type Row = Extract<FileRow, { kind: 'interaction' }>;

/** Rows are read this far ahead, so that one query finds the sessions of many. */
const ROWS_AHEAD = 500;
/** An earlier reply's history has the system prompt and this many messages, or a long conversation would take quadratic time. */
const MAX_HISTORY = 200;
export const COMPARED_CHARS = 200;

export interface StoredReply extends Pick<Interaction, 'event_id' | 'occurred_at' | 'occurred_at_defaulted'> {
  input_text: string | null;
  output_text: string | null;
}

interface Options {
  /** Give only each row's last reply. */
  lastOnly: boolean;
  /** The replies of a session that are already stored, oldest first. */
  repliesOf(app: string, session: string): Promise<StoredReply[]>;
  /** What the store makes of a text. */
  mask(text: string): string;
}

interface Reply {
  /** Its place among the messages. */
  at: number;
  request: string;
  text: string;
}

export async function* everyReply(
  rows: AsyncIterable<Row> | Iterable<Row>,
  options: Options,
): AsyncGenerator<Row> {
  const sessions = new Sessions();
  /** By the id that a reply has as an earlier one: the id that it was given, and whether it was a row's last. */
  const given = new Map<string, { id: string; wasLast: boolean }>();
  const prepared = pMapIterable(
    rows,
    async (row) => {
      const replies = row.turns ? repliesIn(row.turns) : [];
      const { session, continued } = replies.length > 0 ? sessions.of(row, replies) : { continued: 0 };
      return {
        row,
        replies,
        session,
        continued,
        found: session ? await options.repliesOf(row.interaction.app, session) : [],
      };
    },
    { concurrency: ROWS_AHEAD },
  );

  let sequence = 0;
  for await (const { row, replies, session, continued, found } of prepared) {
    const last = { sequence: sequence++, ...row.interaction };
    if (!session) {
      yield { ...row, interaction: last };
      continue;
    }
    const ids = idsOf(last.app, session, replies);
    const known = match(
      replies,
      ids.map((id) => given.get(id)?.id ?? id),
      found,
      options,
    );
    const taken = new Set(
      [...known.values()]
        .map(({ event_id }) => event_id)
        .concat(ids.flatMap((id) => given.get(id)?.id ?? [])),
    );
    for (const [number, reply] of replies.entries()) {
      const [id = '', wasLast] = [ids[number], reply === replies.at(-1)];
      if (number < continued || (options.lastOnly && !wasLast)) continue;
      // A session whose rows each hold one exchange may well have the same one twice.
      if (given.has(id) && !(replies.length === 1 && given.get(id)?.wasLast)) continue;
      const stays = given.has(id) ? undefined : known.get(reply);
      const own = wasLast ? last : earlierReply(last, row.turns ?? [], reply.at);
      if (!own) continue;
      const message = row.turns?.[reply.at];
      const time = (!wasLast || last.occurred_at_defaulted) && timeOf(message);
      const { event_id, occurred_at, occurred_at_defaulted } = {
        ...own,
        event_id: wasLast && (given.has(id) || !taken.has(last.event_id)) ? last.event_id : id,
        ...(time && { occurred_at: time, occurred_at_defaulted: false }),
        ...stays,
      };
      given.set(id, { id: event_id, wasLast });
      const date = occurred_at === last.occurred_at ? last.date : undefined;
      const order = replies.length > 1 ? number : last.sequence;
      yield {
        ...row,
        interaction: {
          ...own,
          event_id,
          occurred_at,
          occurred_at_defaulted,
          date,
          session_id: session,
          sequence: order,
        },
      };
    }
  }
}

/** A reply is what the assistant said last before the user spoke again. The row's own comes last. */
function repliesIn(turns: readonly Message[]): Reply[] {
  const replies: Reply[] = [];
  let request: string | undefined;
  let latest: Reply | undefined;
  for (const [at, { role, content }] of turns.entries()) {
    if (role === 'assistant' && request !== undefined) latest = { at, request, text: content };
    if (role !== 'user') continue;
    if (latest && !endsInToolCall(latest.text)) replies.push(latest);
    [request, latest] = [content, undefined];
  }
  return latest ? [...replies, latest] : [];
}

/** An id depends on the exchange and on how often it came before, so it survives a row that has lost its first turns. */
function idsOf(app: string, session: string, replies: readonly Reply[]): string[] {
  const seen = new Map<string, number>();
  return replies.map(({ request, text }) => {
    const exchange = shortHash([app, session, request, text]);
    seen.set(exchange, (seen.get(exchange) ?? 0) + 1);
    return shortHash([exchange, seen.get(exchange)]);
  });
}

/** Pairs replies with stored ones: by id, then by text, and those whose text is gone by their order. */
function match(
  replies: readonly Reply[],
  ids: readonly string[],
  found: readonly StoredReply[],
  options: Options,
): Map<Reply, StoredReply> {
  const left = new Map(found.map((one) => [one.event_id, one]));
  const known = new Map<Reply, StoredReply>();
  const pair = (reply: Reply, one: StoredReply | undefined): void => {
    if (one && left.delete(one.event_id)) known.set(reply, one);
  };
  for (const [number, reply] of replies.entries()) pair(reply, left.get(ids[number] ?? ''));
  const keyOf = (...texts: (string | null)[]): string =>
    JSON.stringify(texts.map((text) => text?.slice(0, COMPARED_CHARS)));
  for (const reply of replies.length > 1 ? replies : []) {
    if (known.has(reply) || left.size === 0) continue;
    const { input_text, output_text } = asSeen({
      input_text: reply.request,
      output_text: reply.text,
      history: [],
    });
    const key = keyOf(options.mask(input_text), options.mask(output_text));
    pair(
      reply,
      [...left.values()].find((one) => keyOf(one.input_text, one.output_text) === key),
    );
  }
  // Stored replies from before the first that was recognised belong to turns that this row has dropped.
  const from = found.findIndex(({ event_id }) => !left.has(event_id));
  const withoutText =
    from < 0
      ? []
      : found.slice(from).filter(({ event_id, output_text }) => output_text === null && left.has(event_id));
  for (const reply of replies.filter((one) => !known.has(one))) pair(reply, withoutText.shift());
  return known;
}

/** What a row says beside its messages holds for all its replies, except for the evidence. */
function earlierReply(last: Interaction, turns: readonly Message[], at: number): Interaction | undefined {
  const from = Math.max(0, at - MAX_HISTORY);
  const system = from > 0 && turns[0]?.role === 'system' ? [turns[0]] : [];
  try {
    const read = conversationOf([...system, ...turns.slice(from, at + 1)], 'messages');
    const conversation = mapStrings({ ...read }, (text) => text.toWellFormed());
    const model = turns[at]?.model;
    const interaction = { ...last, ...conversation, documents: [], lessons: { shown: [], withheld: [] } };
    return {
      ...interaction,
      ...asSeen(interaction),
      model: typeof model === 'string' ? model.slice(0, MAX_ID_CHARS).toWellFormed() : last.model,
    };
  } catch (error) {
    // The message holds only thinking, or its text was hidden.
    if (error instanceof InvalidEvent) return undefined;
    throw error;
  }
}

function timeOf(message: Message | undefined): string | undefined {
  const given = message?.time;
  const time =
    typeof given === 'string' || typeof given === 'number' ? readTime(given, Date.now()) : undefined;
  return typeof time === 'number' ? new Date(time).toISOString() : undefined;
}

/** Finds each row's session. A row that names none continues the earlier row whose whole conversation it starts with. */
class Sessions {
  /** The rows that name no session, by the hash of their exchanges. */
  readonly #unnamed = new Map<string, string | undefined>();
  readonly #counts = new Map<string, number>();

  /** `continued` is the number of replies that such an earlier row has given. A single exchange needs no session. */
  of({ interaction, raw }: Row, replies: readonly Reply[]): { session?: string; continued: number } {
    const named = interaction.session_id ?? member(raw, 'conversationId', 'chatId', 'threadId');
    if ((typeof named === 'string' && named !== '') || typeof named === 'number')
      return { session: String(named).slice(0, MAX_ID_CHARS).toWellFormed(), continued: 0 };

    let hash = shortHash([interaction.app, interaction.user_id]);
    const hashes = replies.map(({ request, text }) => (hash = shortHash([hash, request, text])));
    const at = hashes.slice(0, -1).findLastIndex((start) => this.#unnamed.has(start));
    let session = this.#unnamed.get(hashes[at] ?? '');
    this.#unnamed.delete(hashes[at] ?? '');
    // The first two exchanges name the session, so that a later export gives it the same id.
    const opening = hashes[1];
    if (session === undefined && opening !== undefined) {
      this.#counts.set(opening, (this.#counts.get(opening) ?? 0) + 1);
      session = shortHash([opening, this.#counts.get(opening)]);
    }
    this.#unnamed.set(hash, session);
    return { session, continued: at + 1 };
  }
}
