// Groups cells into subjects. The aim is that of spherical k-means: the largest sum of the lengths of the groups'
// summed vectors, which is the sum of each request's similarity to its subject's centre.
import { sum } from 'simple-statistics';
import { shortHash } from '../../contract/ids.js';
import { byGroup } from '../../platform/runtime/groups.js';
import { OTHER } from '../figures/slice.js';
import { dotProducts, indexOfMax } from './geometry.js';

/** A fresh grouping has at most `fresh` subjects. New ones may raise the number to `most` before any must go. */
const SUBJECTS = { fresh: 24, most: 28 };
/** Two groups are one subject if the squared distance of their centres is under this share of their own variance. */
const APART = 0.3;
/** They are also one subject if their centres are more similar than this. */
const SAME = 0.95;
/** Topics are clear from this silhouette on. Of two groupings that are about as clear, the one with fewer subjects wins. */
const CLEAR = { silhouette: 0.55, perSubject: 0.005 };
/** The share of the sample that one discovery may move to other subjects. */
const MAY_MOVE = 0.05;
/** A subject that adds this much to the aim is worth having, whatever the others add. */
const MAX_PRICE = 10;
/** Cells are about something new if they have this many members, and no more than this share of them is older. */
const NEW = { members: 15, olderShare: 0.125 };
const ID_CHARS = 8;

export interface Cell {
  /** The sum of its members' vectors. */
  sum: Float32Array;
  /** The subject that each member had. */
  earlierSubjects: string[];
  /** How many of them are in the older half of the sample. */
  older: number;
}

/** The indexes of some cells. */
type Group = number[];

/** Sizes and dot products of groups, from those of their cells. */
class Measures {
  readonly #products: Float32Array[];

  constructor(private readonly cells: readonly Cell[]) {
    const sums = cells.map((cell) => cell.sum);
    this.#products = sums.map((one) => dotProducts(one, sums));
  }

  size(group: Group): number {
    return sum(group.map((cell) => this.cells[cell]?.earlierSubjects.length ?? 0));
  }

  older(group: Group): number {
    return sum(group.map((cell) => this.cells[cell]?.older ?? 0));
  }

  isNew(group: Group): boolean {
    return group.length > 0 && this.older(group) <= NEW.olderShare * this.size(group);
  }

  /** The part of a group that people have only lately begun to ask about, if it has one that is distinct from the rest. */
  newPart(group: Group): Group | undefined {
    // Half of the sample is older. A group must fall short of that by three standard errors.
    if (this.size(group) - 2 * this.older(group) < 3 * Math.sqrt(this.size(group))) return undefined;
    const seeds = [group.filter((cell) => this.isNew([cell])), group.filter((cell) => !this.isNew([cell]))];
    const places = this.nearest(group, seeds);
    const part = group.filter((cell, at) => places[at] === 0 && 3 * this.older([cell]) <= this.size([cell]));
    const rest = group.filter((cell) => !part.includes(cell));
    const isDistinct = rest.length === 0 || this.lossOfMerging(part, rest) > 0;
    return this.size(part) >= NEW.members && this.isNew(part) && isDistinct ? part : undefined;
  }

  dot(first: Group, second: Group): number {
    let total = 0;
    for (const a of first) for (const b of second) total += this.#products[a]?.[b] ?? 0;
    return total;
  }

  length(group: Group): number {
    return Math.sqrt(Math.max(0, this.dot(group, group)));
  }

  /** For each cell, the index of the group whose centre is nearest. */
  nearest(cells: Group, groups: readonly Group[]): number[] {
    const lengths = groups.map((group) => this.length(group));
    return cells.map((cell) =>
      indexOfMax(groups.map((group, at) => this.dot([cell], group) / (lengths[at] ?? 0))),
    );
  }

  /** The simplified silhouette: how much nearer requests are to their own group's centre than to the next, from -1 to 1. */
  silhouette(groups: readonly Group[]): number {
    const lengths = groups.map((group) => this.length(group));
    const scores = groups.flatMap((own, place) =>
      own.map((cell) => {
        const size = this.size([cell]);
        const distances = groups.map((group, at) => 1 - this.dot([cell], group) / (lengths[at] ?? 0) / size);
        const [a = 0, b] = [distances[place], Math.min(...distances.toSpliced(place, 1))];
        return (size * (b - a)) / Math.max(a, b);
      }),
    );
    return sum(scores) / this.size(groups.flat());
  }

  addToNearest(cells: Group, groups: readonly Group[]): void {
    for (const [at, place] of this.nearest(cells, groups).entries()) groups[place]?.push(cells[at] ?? 0);
  }

  /** What merging two groups takes from the aim. If they cannot be told apart, it is minus their similarity. */
  lossOfMerging(first: Group, second: Group): number {
    const [a, b, between] = [this.length(first), this.length(second), this.dot(first, second)];
    const [m, n] = [this.size(first), this.size(second)];
    const distance = (a / m) ** 2 + (b / n) ** 2 - (2 * between) / (m * n);
    const variance = (m - a ** 2 / m + n - b ** 2 / n) / (m + n - 2);
    if (distance < APART * variance || between / (a * b) > SAME) return -between / (a * b);
    return a + b - Math.sqrt(a ** 2 + b ** 2 + 2 * between);
  }
}

/** The subject of each cell. A cell keeps the subject of most of its members, unless a change is clearly better. */
export function groupCells(cells: readonly Cell[], pinned: readonly string[], seed: string): string[] {
  const measures = new Measures(cells);
  const fresh = freshGroups(measures, [...cells.keys()]);
  let made = 0;
  const newId = (): string => shortHash([seed, made++]).slice(0, ID_CHARS);

  let subjects = new Map<string, Group>();
  const unknown: Group = [];
  for (const [cell, { earlierSubjects }] of cells.entries()) {
    const votes = earlierSubjects.filter((subject) => subject !== '' && subject !== OTHER);
    const subject = byGroup(votes, String).sort((a, b) => b.length - a.length)[0]?.[0];
    if (subject === undefined) unknown.push(cell);
    else subjects.set(subject, [...(subjects.get(subject) ?? []), cell]);
  }
  if (subjects.size === 0) subjects = new Map(fresh.map((group) => [newId(), group]));
  else {
    measures.addToNearest(unknown, [...subjects.values()]);
    subjects = improved(subjects, fresh, { measures, cells, pinned, newId });
  }
  const ids = cells.map(() => OTHER);
  for (const [id, group] of subjects) for (const cell of group) ids[cell] = id;
  return ids;
}

/** Ward's method gives k-means a start that needs no luck. */
function freshGroups(measures: Measures, cells: Group): Group[] {
  let groups = merged(measures, cells);
  for (let iteration = 0; iteration < 5; iteration++) {
    const places = measures.nearest(cells, groups);
    groups = groups
      .map((_, at) => cells.filter((cell) => places[cell] === at))
      .filter(({ length }) => length > 0);
  }
  return groups;
}

/**
 * Merges the two groups that lose least by it, again and again. Where requests fall into a few clear topics, it returns
 * those. Otherwise it returns the first grouping with few enough groups, all of which can be told apart.
 */
function merged(measures: Measures, cells: Group): Group[] {
  const groups = cells.map((cell) => [cell]);
  const lossesOf = (group: Group): number[] =>
    groups.map((other) => (other === group ? Infinity : measures.lossOfMerging(group, other)));
  const losses = groups.map(lossesOf);
  const levels: Group[][] = [];
  for (;;) {
    const least = losses.map((row) => Math.min(...row));
    const loss = Math.min(...least);
    if (groups.length <= SUBJECTS.fresh && loss > 0) levels.push([...groups]);
    if (groups.length <= 2 && loss > 0) break;
    const first = least.indexOf(loss);
    const second = losses[first]?.indexOf(loss) ?? 0;
    const both = (groups[first] = [...(groups[first] ?? []), ...(groups[second] ?? [])]);
    losses[first] = lossesOf(both);
    for (const [at, row] of losses.entries()) row[first] = losses[first][at] ?? 0;
    for (const list of [groups, losses, ...losses]) list.splice(second, 1);
  }
  const merits = levels.map((level) => {
    const silhouette = level.length > 1 ? measures.silhouette(level) : 0;
    return silhouette < CLEAR.silhouette ? 0 : silhouette - CLEAR.perSubject * level.length;
  });
  return levels[indexOfMax(merits)] ?? groups;
}

interface Context {
  measures: Measures;
  cells: readonly Cell[];
  pinned: readonly string[];
  newId: () => string;
}

/**
 * Gives what is new a subject of its own. Then it adopts those groups of the fresh grouping that gain most for the
 * fewest sessions that change their subject. * A group takes the id of the largest subject that it holds most of, and otherwise a new one.
 */
function improved(
  start: Map<string, Group>,
  fresh: readonly Group[],
  { measures, cells, pinned, newId }: Context,
): Map<string, Group> {
  // One subject more must gain half as much as the least distinct of the fresh grouping did.
  const losses = fresh.flatMap((a, at) => fresh.slice(0, at).map((b) => measures.lossOfMerging(a, b)));
  const price = Math.min(...losses.filter((loss) => loss > 0), MAX_PRICE) / 2;
  const aimOf = (all: Map<string, Group>): number =>
    sum([...all.values()].map((one) => measures.length(one) - price));
  let subjects = start;
  let mayMove = MAY_MOVE * measures.size([...cells.keys()]);

  function adopting(whole: Group): { next: Map<string, Group>; moved: number; merit: number } {
    const free = whole.filter((cell) => !pinned.some((id) => subjects.get(id)?.includes(cell)));
    // A new kind of request is at first given to the nearest old subject, and must not take over its id and name.
    const [heir] = [...subjects]
      .map(([id, group]) => {
        const held = group.filter((cell) => free.includes(cell));
        const share = !measures.isNew(group)
          ? measures.older(held) / measures.older(group)
          : measures.size(held) / measures.size(group);
        return { id, share, held: measures.size(held) };
      })
      .filter(({ share }) => share > 0.5)
      .sort((a, b) => b.held - a.held);
    const id = heir?.id ?? newId();
    const next = new Map(
      [...subjects].map(([one, group]) => [one, group.filter((cell) => !free.includes(cell))]),
    );
    next.set(id, [...(next.get(id) ?? []), ...free]);
    for (const [one, group] of next) if (group.length === 0) next.delete(one);
    const moved = free
      .filter((cell) => !subjects.get(id)?.includes(cell))
      .flatMap((cell) => cells[cell]?.earlierSubjects.filter((subject) => subject !== OTHER)).length;
    return { next, moved, merit: (aimOf(next) - aimOf(subjects)) / (moved + 1) };
  }

  for (const group of [...fresh, ...start.values()]) {
    const part = measures.newPart(group);
    if (!part) continue;
    const { next, moved } = adopting(part);
    if (moved <= mayMove) [subjects, mayMove] = [next, mayMove - moved];
  }
  const keepsNewApart = (next: Map<string, Group>): boolean =>
    [...subjects].every(([id, group]) => !measures.isNew(group) || measures.isNew(next.get(id) ?? []));
  for (;;) {
    const [best] = fresh
      .map(adopting)
      .filter(({ next, moved, merit }) => merit > 1e-6 && moved <= mayMove && keepsNewApart(next))
      .sort((a, b) => b.merit - a.merit);
    if (!best) break;
    [subjects, mayMove] = [best.next, mayMove - best.moved];
  }

  // If there are too many, the smallest join their nearest neighbours.
  const smallest = [...subjects]
    .filter(([id]) => !pinned.includes(id))
    .sort((a, b) => measures.size(a[1]) - measures.size(b[1]))
    .slice(0, Math.max(0, subjects.size - SUBJECTS.most));
  for (const [id] of smallest) subjects.delete(id);
  measures.addToNearest(
    smallest.flatMap(([, group]) => group),
    [...subjects.values()],
  );
  return subjects;
}
