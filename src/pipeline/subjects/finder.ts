// Gives the store's sessions their subjects. The service and `reflect FILE` both work through this. Every step can be
// repeated, and a week counts as done only after the last one.
import type { Calendar } from '../../contract/week.js';
import type { LlmClient } from '../../judges/llm/client.js';
import { byGroup } from '../../platform/runtime/groups.js';
import { readQuery } from '../../platform/store/sql.js';
import type { Store } from '../../platform/store/store.js';
import { Watcher } from '../alerts/watcher.js';
import { markSubjectsChanged, markWeeksChanged } from '../figures/changes.js';
import { refreshWeeks, weekStates, type WeekState } from '../figures/refresh.js';
import type { Embedder } from '../learning/embedder.js';
import { readSubjectProgress, weeksWaiting } from '../subject-progress.js';
import { storeAssignments, type Assignment } from './assignments.js';
import { Discoveries, type Discovery } from './discoveries.js';
import { packed } from './geometry.js';
import { nameSubjects } from './names.js';
import { CHARS_AT_EACH_END, gistOf } from './requests.js';

const WAITING_SESSIONS = readQuery('pipeline/subjects/sql/waiting-sessions');
const SESSIONS_AT_ONCE = 2000;
/**
 * After a discovery, nine weeks of every app's panes are computed again. So in a store with more replies than `rows`, the
 * next discoveries wait for `msPerRow` for each of them, and then run together.
 */
const REST = { rows: 100_000, msPerRow: 1 };

export interface FinderContext {
  store: Store;
  calendar: Calendar;
  embedder: Embedder;
  llm: LlmClient | undefined;
  signal: AbortSignal;
}

type Waiting = Pick<Assignment, 'app' | 'session' | 'seen_from' | 'seen_until' | 'subject'> & {
  requests: Record<'occurred_at' | 'event_id' | 'user_id' | 'text', string>[];
};

class NoModel extends Error {}

export class SubjectFinder {
  /** What it is doing, for a person who waits. */
  progress = 'Finding subjects';
  /** How long the last search for waiting sessions took. It reads a whole week. */
  searchMs = 0;
  readonly #discoveries: Discoveries;
  #embedded = 0;
  #mayBeDue = true;
  #restsUntil = 0;

  constructor(private readonly context: FinderContext) {
    this.#discoveries = new Discoveries(context.store, context.embedder.name, context.signal);
  }

  /** Deals with everything that is stored now. It returns false if that needs the model, and the model is not available. */
  async catchUp(): Promise<boolean> {
    try {
      await this.#pass();
      return true;
    } catch (error) {
      if (error instanceof NoModel) return false;
      throw error;
    }
  }

  async #pass(): Promise<void> {
    const { store } = this.context;
    this.searchMs = 0;
    const weeks = (await weekStates(store)).filter(({ frozen }) => !frozen);
    const changed = weeksWaiting(weeks, await readSubjectProgress(store));
    if (changed.length === 0 && !this.#mayBeDue) return;
    const changedSince = changed[0]?.week_start;
    const all = await this.#discoveries.read(changedSince);
    this.#embedded = 0;
    for (const week of all.length > 0 ? changed.toReversed() : []) await this.#embedWeek(week, all);

    this.#mayBeDue =
      all.length > 0 && (this.#mayBeDue || this.#embedded > 0 || all.some(({ finished }) => !finished));
    const mayDiscover = this.#mayBeDue && performance.now() >= this.#restsUntil;
    const due = mayDiscover ? await this.#discoveries.due(all, changedSince) : [];
    const [since = '9999'] = due.map(({ first_week }) => first_week).sort();
    for (const week of due.some(({ subjects }) => subjects.length === 0) ? weeks : [])
      if (week.week_start >= since) await this.#embedWeek(week, all);
    const made = await this.#discover(due);

    const [rebuiltSince = '9999'] = made
      .flatMap(({ sampled, first_week }) => (sampled > 0 ? first_week : []))
      .sort();
    await this.#rebuild(weeks.map(({ week_start }) => week_start).filter((week) => week >= rebuiltSince));
    for (const { week_start, done } of all.length > 0 ? changed : [])
      if (week_start < rebuiltSince) await markSubjectsChanged(store, week_start, done);
    await store.insert(
      'subject_progress',
      changed.map(({ week_start, revision }) => ({ week_start, revision })),
    );
    await store.insert(
      'discoveries',
      made.map((discovery) => ({ ...discovery, finished: true })),
    );
    if (mayDiscover) this.#mayBeDue = false;
  }

  async #embedWeek({ week_start: week, revision }: WeekState, all: readonly Discovery[]): Promise<void> {
    const { store, embedder } = this.context;
    const discoveries = new Map(all.map((discovery) => [discovery.app, discovery]));
    for (let isLast = false; !isLast;) {
      const parameters = { week, model: embedder.name, chars: CHARS_AT_EACH_END, limit: SESSIONS_AT_ONCE };
      const began = performance.now();
      const waiting = await store.rows<Waiting>(WAITING_SESSIONS, parameters);
      this.searchMs = performance.now() - began;
      const sessions = waiting.map(({ requests, ...session }) => {
        const request = requests.find(({ text }) => gistOf(text) !== undefined);
        const { occurred_at = session.seen_from, user_id = '' } = request ?? requests[0] ?? {};
        return {
          ...session,
          occurred_at,
          user_id,
          event_id: request?.event_id ?? '',
          gist: request && gistOf(request.text),
        };
      });
      const vectors = await this.#vectorsOf(sessions.flatMap(({ gist }) => gist ?? []));

      const rows: Assignment[] = [];
      for (const ofApp of byGroup(sessions, ({ app }) => app)) {
        const discovery = discoveries.get(ofApp[0]?.app ?? '');
        const common = {
          week_start: week,
          model: embedder.name,
          revision,
          embedded_after: discovery?.serial ?? 0,
        };
        const fresh = ofApp.map(({ gist = '', ...session }) => ({
          ...session,
          ...common,
          vector: vectors.get(gist) ?? '',
          ...{ discovery: 0, cell: -1, sampled_in: 0, member_of: -1 },
        }));
        const embedded = fresh.filter(({ vector }) => vector !== '');
        rows.push(...fresh.filter(({ vector }) => vector === ''));
        rows.push(...(discovery ? await this.#discoveries.assigned(discovery, embedded) : embedded));
      }
      await storeAssignments(store, rows);
      isLast = waiting.length < SESSIONS_AT_ONCE;
    }
  }

  /** A text that the embedder refuses has no vector. */
  async #vectorsOf(gists: readonly string[]): Promise<Map<string, string>> {
    const { embedder, signal } = this.context;
    const [texts, vectors] = [[...new Set(gists)], new Map<string, string>()];
    if (texts.length > 0 && (await embedder.load?.('background')) === false) throw new NoModel();
    for (let from = 0; from < texts.length; from += embedder.batchSize) {
      const batch = texts.slice(from, from + embedder.batchSize);
      for (const [at, vector] of (await embedder.embed(batch, signal, 'background')).entries())
        if (vector) vectors.set(batch[at] ?? '', packed(vector));
      this.#embedded += (batch.length * gists.length) / texts.length;
      this.progress = `Finding subjects: read ${Math.round(this.#embedded)} sessions`;
    }
    return vectors;
  }

  async #discover(due: readonly Discovery[]): Promise<Discovery[]> {
    const made = [];
    for (const earlier of due) {
      this.progress = `Finding subjects: grouping the requests of app ${made.length + 1} of ${due.length}`;
      const discovery = await this.#discoveries.discover(earlier, this.context.calendar);
      if (discovery.sampled > 0) await nameSubjects(this.context, discovery);
      made.push(discovery);
    }
    return made;
  }

  /** Has all of these weeks' panes computed again, which by itself has no hour checked for alerts. */
  async #rebuild(weeks: readonly string[]): Promise<void> {
    const { store } = this.context;
    if (weeks.length === 0) return;
    // Afterwards, nobody could tell which panes had new events. So the hours that those make due are noted first.
    this.progress = 'Finding subjects: computing the figures';
    await refreshWeeks(store, await weekStates(store), [], { beforeRebuild: () => false });
    await new Watcher(store, '').noteChanges();
    await markWeeksChanged(store, weeks);
    const { rows } = await store.row<{ rows: number }>(
      'SELECT count() AS rows FROM score_rows WHERE utc_day >= {week:Date}',
      { week: weeks[0] ?? '' },
    );
    if (rows > REST.rows) this.#restsUntil = performance.now() + rows * REST.msPerRow;
  }
}
