// Gives an interaction for every reply of a row that holds a whole conversation, and counts each reply once.
//
// A row's last reply keeps the id that the row has by itself, as on the topic. That id can depend on the row's
// place, so it cannot be worked out when the reply comes again as an earlier one. Such a reply is recognised by its
// text: within the file it is left out, and if the store has it, it takes the stored id and time.
import { hash } from 'node:crypto';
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

export interface StoredReply extends Pick<Interaction, 'event_id' | 'occurred_at' | 'occurred_at_defaulted'> {
  /** The `nameOf` its request and its reply. Null if its text is gone. */
  exchange: string | null;
}

/** session-replies.sql computes the same. */
const nameOf = (...parts: (string | number)[]): string => hash('md5', parts.join('\0'));

interface Options {
  /** Give only each row's last reply. */
  lastOnly: boolean;
  /** Finds the stored replies of a session, or without one, those of an exchange. They come oldest first. */
  find(name: string, kind: 'session' | 'exchange'): Promise<StoredReply[]>;
  /** What the store makes of a text. */
  mask(text: string): string;
}

interface Reply {
  /** Its place among the messages. */
  at: number;
  /** How many messages the user had sent before its request. */
  asked: number;
  request: string;
  text: string;
}

export async function* everyReply(
  rows: AsyncIterable<Row> | Iterable<Row>,
  options: Options,
): AsyncGenerator<Row> {
  const sessions = new Sessions();
  /** By the id that a reply has as an earlier one: the id that it was given, and the row whose last reply it was. */
  const given = new Map<string, { id: string; lastOf?: string }>();
  const adopted = new Set<string>();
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
        found: session ? await findStored(row.interaction, session, replies, options) : undefined,
      };
    },
    { concurrency: ROWS_AHEAD },
  );

  let sequence = 0;
  for await (const { row, replies, session, continued, found } of prepared) {
    const last = { sequence: sequence++, ...row.interaction };
    if (!session || !found) {
      if (continued === 0) yield { ...row, interaction: last };
      continue;
    }
    const ids = idsOf(last.app, session, replies);
    const known = match(
      ids.map((id) => given.get(id)?.id ?? id),
      found,
      adopted,
    );
    const taken = new Set([...known.map((one) => one?.event_id), ...ids.map((id) => given.get(id)?.id)]);
    for (const [number, reply] of replies.entries()) {
      const [id = '', isLast] = [ids[number], number === replies.length - 1];
      if (number < continued || (options.lastOnly && !isLast)) continue;
      // Two rows of a session may well end in the same exchange. Only the same conversation again is a repeat.
      const lastOf = isLast ? shortHash(replies.length > 1 ? ids : [sequence]) : undefined;
      const earlier = given.get(id);
      if (earlier && !(lastOf && earlier.lastOf && lastOf !== earlier.lastOf)) continue;
      const own = isLast ? last : earlierReply(last, row.turns ?? [], reply.at);
      if (!own) continue;
      const time = (!isLast || last.occurred_at_defaulted) && timeOf(row.turns?.[reply.at]);
      const { event_id, occurred_at, occurred_at_defaulted } = {
        ...own,
        event_id: isLast && (earlier || !taken.has(last.event_id)) ? last.event_id : id,
        ...(time && { occurred_at: time, occurred_at_defaulted: false }),
        ...(!earlier && known[number]),
      };
      given.set(id, { id: event_id, lastOf });
      const date = occurred_at === last.occurred_at ? last.date : undefined;
      const place = { session_id: session, sequence: replies.length > 1 ? number : last.sequence };
      yield { ...row, interaction: { ...own, event_id, occurred_at, occurred_at_defaulted, date, ...place } };
    }
  }
}

/** A reply is what the assistant said last before the user spoke again. The row's own comes last. */
function repliesIn(turns: readonly Message[]): Reply[] {
  const replies: Reply[] = [];
  let request: string | undefined;
  let latest: Reply | undefined;
  let asked = -1;
  for (const [at, { role, content }] of turns.entries()) {
    if (role === 'assistant' && request !== undefined) latest = { at, asked, request, text: content };
    if (role !== 'user') continue;
    if (latest && !endsInToolCall(latest.text)) replies.push(latest);
    [request, latest, asked] = [content, undefined, asked + 1];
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

interface Found {
  inSession: StoredReply[];
  /** For each reply of a row with several, the name of its exchange, and the stored replies with no session that it could be. */
  replies: { exchange: string; alone: StoredReply[] }[];
}

/** A row that gives no `session_id` may have been stored without a session, as one reply or by an earlier release. */
async function findStored(
  { app, user_id, session_id }: Interaction,
  session: string,
  replies: readonly Reply[],
  options: Options,
): Promise<Found> {
  const each = (replies.length > 1 ? replies : []).map(async ({ asked, request, text }) => {
    const { input_text, output_text } = asSeen({ input_text: request, output_text: text, history: [] });
    const exchange = nameOf(options.mask(input_text), options.mask(output_text));
    return {
      exchange,
      alone: session_id === null ? await options.find(nameOf(app, user_id, asked, exchange), 'exchange') : [],
    };
  });
  const [inSession, ...found] = await Promise.all([options.find(nameOf(app, session), 'session'), ...each]);
  return { inSession, replies: found };
}

/** Pairs each reply with a stored one: by id, then by text, and those whose text is gone by their order. */
function match(
  ids: readonly string[],
  { inSession, replies }: Found,
  adopted: Set<string>,
): (StoredReply | undefined)[] {
  const left = new Map(inSession.map((one) => [one.event_id, one]));
  const take = (one: StoredReply | undefined): StoredReply | undefined =>
    one && left.delete(one.event_id) ? one : undefined;
  const known = ids.map((id) => take(left.get(id)));
  for (const [number, { exchange }] of replies.entries())
    known[number] ??= take([...left.values()].find((one) => one.exchange === exchange));

  // Stored replies from before the first that was recognised belong to turns that this row has dropped.
  const from = inSession.findIndex(({ event_id }) => !left.has(event_id));
  const withoutText = inSession.filter(
    ({ event_id, exchange }, at) => from >= 0 && at > from && exchange === null && left.has(event_id),
  );
  for (const number of known.keys()) known[number] ??= withoutText.shift();

  // Many conversations open alike, so a first exchange is taken for a stored one only if a later one was.
  for (const [number, { alone }] of [...replies.entries()].reverse()) {
    const one =
      known[number] || (number === 0 && !known.some(Boolean))
        ? undefined
        : alone.find(({ event_id }) => !adopted.has(event_id));
    if (one) adopted.add((known[number] = one).event_id);
  }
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
  /** The starts of those rows that have not come as rows of their own, as they do in a log with the newest first. */
  readonly #starts = new Set<string>();
  readonly #counts = new Map<string, number>();

  /** `continued` is the number of replies that such an earlier row has given. A single exchange needs no session. */
  of({ interaction, raw }: Row, replies: readonly Reply[]): { session?: string; continued: number } {
    const named = interaction.session_id ?? member(raw, 'conversationId', 'chatId', 'threadId');
    if ((typeof named === 'string' && named !== '') || typeof named === 'number')
      return { session: String(named).slice(0, MAX_ID_CHARS).toWellFormed(), continued: 0 };

    let whole = shortHash([interaction.app, interaction.user_id]);
    const hashes = replies.map(({ request, text }) => (whole = shortHash([whole, request, text])));
    if (this.#starts.delete(whole)) return { continued: replies.length };
    const at = hashes.slice(0, -1).findLastIndex((start) => this.#unnamed.has(start));
    for (const start of hashes.slice(at + 1, -1)) this.#starts.add(start);
    let session = this.#unnamed.get(hashes[at] ?? '');
    this.#unnamed.delete(hashes[at] ?? '');
    // The first two exchanges name the session, so that a later export gives it the same id.
    const opening = hashes[1];
    if (session === undefined && opening !== undefined) {
      this.#counts.set(opening, (this.#counts.get(opening) ?? 0) + 1);
      session = shortHash([opening, this.#counts.get(opening)]);
    }
    this.#unnamed.set(whole, session);
    return { session, continued: at + 1 };
  }
}
