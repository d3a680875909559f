// Clusters a sample of an app's requests into cells with spherical k-means, and assigns sessions to the cells.
// These functions are slow, so the service calls them in a `Child`.
import { quantile } from 'simple-statistics';
import { byGroup } from '../../platform/runtime/groups.js';
import { SeededRandom } from '../../platform/statistics/seeded-random.js';
import { OTHER } from '../figures/slice.js';
import { cosine, unitVector } from '../../platform/statistics/vectors.js';
import { dotProducts, indexOfMax, sumsOf, unpacked } from './geometry.js';
import { groupCells } from './grouping.js';

const MAX_CELLS = 400;
const REQUESTS_PER_CELL = 5;
/** At most this share of the cells goes on from the last discovery. The rest go where requests have no cell nearby. */
const KEPT_CELLS = 0.85;
/** This share of the sample is far enough from every cell to be `other`. Of later requests, it is a little more. */
const OTHER_SHARE = 0.035;
/** Even where nearly all requests are the same, one that is this similar to a cell belongs to it. */
const SURELY_NEAR = 0.7;
/** Requests that are more similar than this need no cells of their own. */
const SAME = 0.995;
/** The margin is the first of these with which this share of the sample keeps its subject. */
const MARGINS = [0.05, 0.075, 0.1, 0.15, 0.2, 0.3];
const ENOUGH_KEPT = 0.925;

/** A session as the last discovery left it. Before the first, its cell is -1 and its subject is empty. */
export interface Request {
  vector: string;
  /** The index of the nearest cell. A request in `other` has one too, since that still tells how hard it is. */
  cell: number;
  subject: string;
}

export interface Discovery {
  /** The subject of each cell. */
  subjects: string[];
  /** A request that is less similar than this to every cell is `other`. */
  threshold: number;
  /** A session changes its subject only for one that is more similar by this much. */
  margin: number;
}

export interface Cells extends Discovery {
  centres: Float32Array[];
}

/**
 * Finds cells and their subjects in a sample, which is newest first. `members` gives the cell that each request helps to define, or -1. The subjects in
 * `pinned` stay as they are. The same `seed` gives the same result, and another gives new subjects other ids.
 */
export function discover(
  sample: readonly Request[],
  pinned: readonly string[],
  seed: string,
): Discovery & { members: number[] } {
  const vectors = sample.map(({ vector }) => unpacked(vector));
  const centresAmong = (cells: readonly number[]): Float32Array[] =>
    sumsOf(vectors, cells, Math.max(...cells) + 1).map(unitVector);
  // With five requests to a cell, k-means has all but converged after two assignments.
  const first = centresAmong(numbered(firstCells(sample, vectors, pinned, new SeededRandom(seed))));
  const second = numbered(
    bisected(numbered(vectors.map((vector) => indexOfMax(dotProducts(vector, first)))), vectors),
  );

  // A request is nearer to its cell than a later one would be, so it is measured against the cell without it.
  const sums = sumsOf(vectors, second, Math.max(...second) + 1);
  const centres = sums.map(unitVector);
  const similarities = vectors.map((vector, at) => {
    const [own = -1, products] = [second[at], dotProducts(vector, centres)];
    const rest = sums[own]?.map((value, d) => value - (vector[d] as number));
    if (rest) products[own] = cosine(vector, unitVector(rest));
    return products;
  });
  const nearest = similarities.map((products) => Math.max(0, ...products));
  const threshold = Math.min(SURELY_NEAR, quantile(nearest, OTHER_SHARE));
  const members = numbered(second.map((cell, at) => ((nearest[at] ?? 0) < threshold ? -1 : cell)));

  const cells = sumsOf(vectors, members, Math.max(...members) + 1).map((sum, cell) => ({
    sum,
    earlierSubjects: sample.filter((_, at) => members[at] === cell).map(({ subject }) => subject),
    older: members.slice(sample.length / 2).filter((one) => one === cell).length,
  }));
  const subjects = groupCells(cells, pinned, seed);

  const formerIndexes = cells.map((_, cell) => second[members.indexOf(cell)] ?? 0);
  const toKeptCells = similarities.map((products) =>
    Float32Array.from(formerIndexes, (cell) => products[cell] ?? 0),
  );
  const keepsEnough = (margin: number): boolean =>
    sample.filter(
      ({ subject }, at) =>
        subject === '' ||
        placeOf({ subjects, threshold, margin }, toKeptCells[at] as Float32Array, subject, pinned).subject ===
          subject,
    ).length >=
    ENOUGH_KEPT * sample.length;
  return { members, subjects, threshold, margin: MARGINS.find(keepsEnough) ?? Math.max(...MARGINS) };
}

const cellsFor = (requests: number): number => Math.min(MAX_CELLS, Math.ceil(requests / REQUESTS_PER_CELL));

/**
 * A large cell's centre is near to many requests, so it grows from one discovery to the next, until it mixes old kinds of
 * request with new ones. So while there are too few cells, the largest is split in two by k-means.
 */
function bisected(start: readonly number[], vectors: readonly Float32Array[]): number[] {
  const cells = [...start];
  const large = byGroup(
    [...cells.keys()].filter((at) => cells[at] !== -1),
    (at) => String(cells[at]),
  );
  for (let count = large.length; count < cellsFor(cells.length);) {
    const members = large.sort((a, b) => a.length - b.length).pop() ?? [];
    if (members.length < 2 * REQUESTS_PER_CELL) break;
    const own = members.map((at) => vectors[at] as Float32Array);
    let sides = own.map((_, at) => at % 2);
    for (let iteration = 0; iteration < 3; iteration++) {
      const centres = sumsOf(own, sides, 2).map(unitVector);
      sides = own.map((vector) => indexOfMax(dotProducts(vector, centres)));
    }
    const halves = [0, 1].map((side) => members.filter((_, at) => sides[at] === side));
    if (halves.some(({ length }) => length < 2)) continue;
    for (const at of halves[1] ?? []) cells[at] = count;
    count += 1;
    large.push(...halves);
  }
  return cells;
}

/** Each request's nearest among the cells of the last discovery and new ones, which are drawn as k-means++ does. */
function firstCells(
  sample: readonly Request[],
  vectors: readonly Float32Array[],
  pinned: readonly string[],
  random: SeededRandom,
): number[] {
  const wanted = cellsFor(sample.length);
  const earlier = numbered(sample.map(({ cell, subject }) => (subject === OTHER ? -1 : cell)));
  const kept = sumsOf(vectors, earlier, Math.max(...earlier) + 1)
    .map((sum, cell) => {
      const members = sample.filter((_, at) => earlier[at] === cell);
      const isPinned = members.some(({ subject }) => pinned.includes(subject));
      return { centre: unitVector(sum), rank: members.length + (isPinned ? sample.length : 0) };
    })
    .sort((a, b) => b.rank - a.rank)
    .slice(0, KEPT_CELLS * wanted);

  const [cells, nearest] = [sample.map(() => -1), sample.map(() => -1)];
  function draw(): Float32Array | undefined {
    const weights = nearest.map((similarity) => (similarity > SAME ? 0 : 1 - similarity));
    let left = random.fraction() * weights.reduce((sum, weight) => sum + weight);
    return vectors[weights.findIndex((weight) => (left -= weight) < 0)];
  }
  for (let cell = 0; cell < wanted; cell++) {
    const centre = kept[cell]?.centre ?? draw();
    if (!centre) break;
    for (const [at, similarity] of dotProducts(centre, vectors).entries())
      if (similarity > (nearest[at] ?? 0)) [cells[at], nearest[at]] = [cell, similarity];
  }
  return cells;
}

/** Numbers the cells from 0, and drops those with a single member, which would only stand for that request. */
function numbered(cells: readonly number[]): number[] {
  const kept = [...new Set(cells.filter((cell, at) => cell >= 0 && cells.indexOf(cell) < at))];
  return cells.map((cell) => kept.indexOf(cell));
}

/** A cell's centre is the mean of its members. It is never stored, so it forgets a request when the store does. */
export function centresOf(members: readonly Omit<Request, 'subject'>[], count: number): Float32Array[] {
  const vectors = members.map(({ vector }) => unpacked(vector));
  const cells = members.map(({ cell }) => cell);
  return sumsOf(vectors, cells, count).map(unitVector);
}

type Place = Omit<Request, 'vector'>;

/** Gives each session its nearest cell. It keeps the subject that it had, unless another is clearly nearer. */
export function assign(
  cells: Cells,
  requests: readonly Omit<Request, 'cell'>[],
  pinned: readonly string[],
): Place[] {
  return requests.map(({ vector, subject }) =>
    placeOf(cells, dotProducts(unpacked(vector), cells.centres), subject, pinned),
  );
}

function placeOf(
  { subjects, threshold, margin }: Discovery,
  similarities: Float32Array,
  earlier: string,
  pinned: readonly string[],
): Place {
  const cell = indexOfMax(similarities);
  const best = similarities[cell] ?? -1;
  const subject = (best < threshold ? undefined : subjects[cell]) ?? OTHER;
  const bar = Math.max(best, threshold) - margin;
  const stays =
    earlier === OTHER
      ? threshold >= bar
      : pinned.includes(earlier) ||
        similarities.some((similarity, at) => similarity >= bar && subjects[at] === earlier);
  return { cell, subject: stays ? earlier : subject };
}
