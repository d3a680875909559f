import { messageOf } from '../../platform/runtime/errors.js';
import { readQuery } from '../../platform/store/sql.js';
import type { Store } from '../../platform/store/store.js';
import type { Learner } from './learner.js';
import { buildLessonIndex, type LessonIndex } from './lesson-index.js';
import { readRulings, type Rulings } from './rulings.js';
import { VectorCache } from './vector-cache.js';

const VERSIONS = readQuery('pipeline/learning/sql/recall-versions');

/** Up to this many memories, an index is quick to build, so a recall waits for a current one. */
const FEW_MEMORIES = 5000;
/** With more, an index is built again in the background after this many times as long as it took to build. */
const REST_FACTOR = 200;
/** Some changes, such as text that has expired, show in no version. */
const MAX_AGE_MS = 600_000;
const BUILD_TIMEOUT_MS = 600_000;
const MAX_APPS = 100;

/** The insight of each phrase that has been merged. Any other phrase is an insight by itself. */
export type Links = ReadonlyMap<string, string>;

interface Versions {
  memories: number;
  details: string;
  rulings: string;
  erasures: string;
}

interface Entry {
  versions: Versions;
  index: Promise<LessonIndex>;
  builtAt?: number;
  tookMs?: number;
  /** The next index is being built. */
  next?: Entry;
}

/** What one process keeps between recalls. Rulings and erasures always apply at once. */
export class RecallCache {
  vectors = new VectorCache();
  /** The erasures and the embedder that everything here was made under. */
  #basis = '';
  #rulings: { version: string; rulings: Rulings; links: Links } | undefined;
  readonly #apps = new Map<string, Entry>();

  async read(learner: Learner, app: string): Promise<{ index: LessonIndex; rulings: Rulings; links: Links }> {
    const versions = await readVersions(learner.store);
    const basis = `${versions.erasures} ${learner.embedder.name}`;
    if (basis !== this.#basis) {
      this.#basis = basis;
      this.#apps.clear();
      this.vectors = new VectorCache();
    }
    const { rulings, links } = (this.#rulings =
      this.#rulings?.version === versions.rulings
        ? this.#rulings
        : {
            version: versions.rulings,
            rulings: await readRulings(learner.store),
            links: await readLinks(learner.store),
          });

    let entry = this.#apps.get(app);
    if (entry?.next?.builtAt !== undefined) entry = entry.next;
    const age = performance.now() - (entry?.builtAt ?? Infinity);
    const isCurrent = JSON.stringify(entry?.versions) === JSON.stringify(versions) && age < MAX_AGE_MS;
    if (!entry || (!isCurrent && versions.memories <= FEW_MEMORIES))
      entry = this.#build(learner, app, versions, rulings);
    else if (!isCurrent && entry.builtAt !== undefined) {
      const isDue =
        entry.versions.rulings !== versions.rulings ||
        age > Math.min(MAX_AGE_MS, REST_FACTOR * (entry.tookMs ?? 0));
      if (isDue) entry.next ??= this.#build(learner, app, versions, rulings);
    }
    // The map keeps the app that was used longest ago first.
    this.#apps.delete(app);
    this.#apps.set(app, entry);
    for (const oldest of [...this.#apps.keys()].slice(0, -MAX_APPS)) this.#apps.delete(oldest);

    const index = await entry.index;
    return { index, rulings: new Map([...index.rulings, ...rulings]), links };
  }

  /** A build outlasts the request that began it, because later requests need its result. */
  #build(learner: Learner, app: string, versions: Versions, rulings: Rulings): Entry {
    const started = performance.now();
    const patient = {
      ...learner,
      store: learner.store.forClients(),
      signal: AbortSignal.timeout(BUILD_TIMEOUT_MS),
    };
    const [earlier, cache] = [this.#apps.get(app)?.index, this.vectors];
    const build = async (): Promise<LessonIndex> =>
      buildLessonIndex(patient, app, rulings, cache, await earlier?.catch(() => undefined));
    const entry: Entry = { versions, index: build() };
    entry.index.then(
      () => Object.assign(entry, { builtAt: performance.now(), tookMs: performance.now() - started }),
      (error: unknown) => {
        const current = this.#apps.get(app);
        if (current === entry) this.#apps.delete(app);
        if (current?.next !== entry) return;
        learner.log.warn({ app }, `Recall keeps its earlier index of lessons: ${messageOf(error)}`);
        Object.assign(current, { next: undefined, builtAt: performance.now() });
      },
    );
    return entry;
  }
}

async function readVersions(store: Store): Promise<Versions> {
  const parts = await store.rows<{ part: keyof Versions; rows: number; total: string }>(VERSIONS);
  const versionOf = (name: keyof Versions): string =>
    String(parts.flatMap(({ part, rows, total }) => (part === name ? `${total} ${rows}` : [])).sort());
  return {
    memories: parts.find(({ part }) => part === 'memories')?.rows ?? 0,
    details: versionOf('details'),
    rulings: versionOf('rulings'),
    erasures: versionOf('erasures'),
  };
}

async function readLinks(store: Store): Promise<Links> {
  const { links } = await store.row<{ links: [string, string][] }>(
    'SELECT groupArray((phrase_id, insight_id)) AS links FROM phrase_links FINAL WHERE phrase_id != insight_id',
  );
  return new Map(links);
}
