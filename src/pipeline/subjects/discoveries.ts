// Keeps each app's cells: discovers them, stores them, and assigns sessions to them.
import { addDays, Calendar } from '../../contract/week.js';
import { Child, type InChild } from '../../platform/runtime/child.js';
import { readQuery } from '../../platform/store/sql.js';
import type { Store } from '../../platform/store/store.js';
import { readAlerts } from '../alerts/alerts.js';
import { erasureCounts } from '../erased.js';
import { SUBJECT } from '../figures/slice.js';
import { SELECT_ASSIGNMENTS, storeAssignments, type Assignment } from './assignments.js';
import type * as clustering from './cells.js';
import { FIRST_DISCOVERY_AT, isDue, LATEST_SESSIONS, MIN_NEW_SESSIONS, SAMPLE, WEEKS } from './schedule.js';

const BEGIN_DISCOVERIES = readQuery('pipeline/subjects/sql/begin-discoveries');
const SINCE_DISCOVERY = readQuery('pipeline/subjects/sql/since-discovery');
const SAMPLE_OF_APP = readQuery('pipeline/subjects/sql/sample');
const SESSIONS_AT_ONCE = 2000;
/** An app's centres take up to 600 kB with the default model. */
const APPS_IN_MEMORY = 100;

/** A row of `discoveries`. It has no subjects until the app's requests have been embedded and clustered. */
export interface Discovery extends clustering.Discovery {
  app: string;
  /** It goes up with each of the app's discoveries. */
  serial: number;
  /** The name of the embedder. */
  model: string;
  /** The sessions from the first week on are assigned anew. The last week was the app's latest. */
  first_week: string;
  last_week: string;
  sampled: number;
  /** Those sessions have been assigned, the subjects named, and the figures told. */
  finished: boolean;
}

export class Discoveries {
  readonly #child: InChild<typeof clustering>;
  readonly #centres = new Map<string, Float32Array[]>();
  #erasures = 0;

  constructor(
    private readonly store: Store,
    private readonly model: string,
    signal: AbortSignal,
  ) {
    this.#child = new Child('background', signal).import('pipeline/subjects/cells');
  }

  /** Each app's latest discovery. An app that has reached enough sessions by the week `changedSince` gets its first. */
  async read(changedSince: string | undefined): Promise<Discovery[]> {
    const { store, model } = this;
    if (changedSince)
      await store.run(BEGIN_DISCOVERIES, { model, first: changedSince, sessions: FIRST_DISCOVERY_AT });
    const all = await store.rows<Discovery>('SELECT * FROM discoveries FINAL WHERE model = {model:String}', {
      model,
    });
    const { begun } = all.length > 0 ? await erasureCounts(store) : { begun: 0 };
    if (begun !== this.#erasures) this.#centres.clear();
    this.#erasures = begun;
    return all;
  }

  /** The discoveries that must be finished or made again, each with the weeks that the next one covers. */
  async due(all: readonly Discovery[], changedSince: string | undefined): Promise<Discovery[]> {
    const rows = await this.store.rows<{
      app: string;
      sessions: number;
      newest: string;
      other_share: number;
    }>(SINCE_DISCOVERY, { latest: LATEST_SESSIONS });
    const traffic = new Map(rows.map((row) => [row.app, row]));
    return all.flatMap((discovery) => {
      const { app, sampled, last_week, finished } = discovery;
      const since = traffic.get(app);
      if (!finished) return discovery;
      if (!since || !isDue({ ...since, sampled, is_later_week: since.newest > last_week })) return [];
      const newest = since.newest > last_week ? since.newest : last_week;
      const [first_week = newest] = [addDays(newest, -7 * (WEEKS - 1)), changedSince ?? newest].sort();
      return { ...discovery, first_week, last_week: newest };
    });
  }

  /** Clusters a new sample, and assigns the app's sessions to the new cells. It returns the unfinished discovery. */
  async discover(earlier: Discovery, calendar: Calendar): Promise<Discovery> {
    const { store, model } = this;
    const { app } = earlier;
    // An open incident keeps its subject, and its baseline must have the same cells as its latest sessions.
    const open = (await readAlerts(store, { slice: new Map([['app', app]]) })).filter(
      ({ ended_at }) => !ended_at,
    );
    const pinned = open.flatMap(({ slice }) => slice[SUBJECT] ?? []);
    const baselines = open.map(({ since }) => addDays(calendar.weekOf(Date.parse(since)), -28));
    const [first_week = ''] = [earlier.first_week, ...baselines].sort();

    const serial = earlier.serial + 1;
    const sample = await store.rows<Assignment>(SAMPLE_OF_APP, { app, model, first: first_week, ...SAMPLE });
    if (sample.length < MIN_NEW_SESSIONS) return { ...earlier, sampled: 0, finished: false };
    const { members, ...found } = await this.#child.discover(
      sample.map(({ vector, cell, subject, discovery }) => ({
        vector,
        subject,
        cell: discovery === earlier.serial ? cell : -1,
      })),
      pinned,
      JSON.stringify([app, serial]),
    );
    const discovery = { ...earlier, ...found, serial, first_week, sampled: sample.length, finished: false };
    await store.insert('discoveries', [discovery]);
    await storeAssignments(
      store,
      sample.map((row, at) => ({ ...row, sampled_in: serial, member_of: members[at] ?? -1 })),
    );

    for (let after = { week: first_week, session: '0' }; ;) {
      const rows = await store.rows<Assignment>(
        `${SELECT_ASSIGNMENTS} (
           SELECT * FROM session_subjects FINAL
           WHERE week_start >= {week:Date} AND (week_start > {week:Date} OR session > {session:UInt64})
             AND app = {app:String} AND model = {model:String} AND vector != ''
           ORDER BY week_start, session LIMIT {limit:UInt32})`,
        { ...after, app, model, limit: SESSIONS_AT_ONCE },
      );
      const last = rows.at(-1);
      if (!last) return discovery;
      await storeAssignments(store, await this.assigned(discovery, rows, pinned));
      after = { week: last.week_start, session: last.session };
    }
  }

  /** The rows with their cells and subjects. They stay as they are while the app has no cells. */
  async assigned(
    discovery: Discovery,
    rows: Assignment[],
    pinned: readonly string[] = [],
  ): Promise<Assignment[]> {
    if (discovery.subjects.length === 0 || rows.length === 0) return rows;
    const cells = { ...discovery, centres: await this.#centresOf(discovery) };
    const places = await this.#child.assign(
      cells,
      rows.map(({ vector, subject }) => ({ vector, subject })),
      pinned,
    );
    return rows.map((row, at) => ({ ...row, ...places[at], discovery: discovery.serial }));
  }

  async #centresOf({ app, serial, first_week, subjects }: Discovery): Promise<Float32Array[]> {
    const key = JSON.stringify([app, serial]);
    const centres =
      this.#centres.get(key) ??
      (await this.#child.centresOf(
        await this.store.rows(
          `SELECT vector, member_of AS cell FROM session_subjects FINAL
           WHERE week_start >= {first_week:Date} AND app = {app:String} AND sampled_in = {serial:UInt32} AND vector != ''`,
          { app, serial, first_week },
        ),
        subjects.length,
      ));
    // The map keeps the app that was used longest ago first.
    this.#centres.delete(key);
    this.#centres.set(key, centres);
    for (const oldest of [...this.#centres.keys()].slice(0, -APPS_IN_MEMORY)) this.#centres.delete(oldest);
    return centres;
  }
}
