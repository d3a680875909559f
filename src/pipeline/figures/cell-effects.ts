// Corrects a comparison for what people asked. A cell is a small group of similar requests, and some are harder than
// others. Crossing cells with the tags would leave too few sessions with a match, so the model is additive:
// score = the cell's effect + the level of the stratum on that side. It is fitted by alternating means.
import type { Combinations } from './combinations.js';
import {
  countSessions,
  ENTRY_LENGTH,
  likeForLike,
  SUMS_PER_COMBINATION,
  type Difference,
  type Entries,
  type Sample,
  type Strata,
  type Sums,
} from './like-for-like.js';
import { SUBJECT } from './slice.js';

/** With fewer sessions for each cell, whole subjects take the place of the cells. */
const MIN_SESSIONS_PER_EFFECT = 3;
/** They do so too if matching by cell keeps less than this share of the information, as when few cells are on both sides. */
const MIN_EFFICIENCY = 0.3;
/** With a smaller share of a side's sessions in cells, there is no correction. */
const MIN_IN_CELLS = 0.5;

export interface SampleInCells extends Sample {
  entries: readonly Entries[];
}

export interface Correction {
  /** The sums of the scores less their cells' effects. */
  sums: [before: Sums, after: Sums];
  /** The factor by which estimating the effects raises the variance of the difference between the whole sides. */
  inflation: number;
}

/** The entries that have a cell, as columns. Those of the first side come first. */
interface Table {
  length: number;
  firstOfAfter: number;
  combination: Int32Array;
  cell: Int32Array;
  /** The stratum, with other ids on the second side. */
  level: Int32Array;
  sessions: Float64Array;
  total: Float64Array;
}

/** Undefined if too few sessions have a cell, or the two sides have too little in common. */
export function correctionOf(
  index: Combinations,
  before: SampleInCells,
  after: SampleInCells,
  strata: Strata,
): Correction | undefined {
  if (index.cells === 0) return undefined;
  const table = tableOf(index, [before, after], strata);
  const subjects = index.stratifier.by(['app', SUBJECT]);
  const sizes = [before, after].map(({ sums, combinations }) => countSessions(sums, combinations));
  const levels = sumBy(table.level, 2 * strata.count, table.sessions).filter(Boolean).length;

  for (const count of [index.cells + 1, subjects.count]) {
    const [n0, n1] = [
      sumBy(table.cell.subarray(0, table.firstOfAfter), count, table.sessions),
      sumBy(table.cell.subarray(table.firstOfAfter), count, table.sessions.subarray(table.firstOfAfter)),
    ];
    let [first, second, weight, effects] = [0, 0, 0, 0];
    for (const [cell, a] of n0.entries()) {
      const b = n1[cell] ?? 0;
      if (a + b > 0)
        [first, second, weight, effects] = [first + a, second + b, weight + (a * b) / (a + b), effects + 1];
    }
    if ([first, second].some((inCells, side) => inCells < MIN_IN_CELLS * (sizes[side] ?? 0)))
      return undefined;
    const efficiency = weight / ((first * second) / (first + second));
    const freedom = first + second - levels;
    if (efficiency >= MIN_EFFICIENCY && freedom >= MIN_SESSIONS_PER_EFFECT * effects) {
      // Each sweep leaves about the share 1 − efficiency of the mix uncorrected.
      const sweeps = Math.max(3, Math.log(0.01) / Math.log(1 - Math.min(efficiency, 0.9)));
      return {
        sums: subtracted(table, fit(table, count, 2 * strata.count, sweeps), [before.sums, after.sums]),
        inflation: freedom / (freedom - effects + 1) / efficiency,
      };
    }
    table.cell = table.combination.map((combination) => subjects.ids[combination] ?? 0);
  }
  return undefined;
}

/** The like-for-like difference, corrected for cells where they allow it. The sides' means stay those of the scores. */
export function differenceInCells(
  index: Combinations,
  before: SampleInCells,
  after: SampleInCells,
  strata: Strata,
): Difference {
  const plain = likeForLike(before, after, strata);
  const correction = correctionOf(index, before, after, strata);
  if (!correction) return plain;
  const { sums, inflation } = correction;
  const corrected = likeForLike({ ...before, sums: sums[0] }, { ...after, sums: sums[1] }, strata);
  return {
    before: { ...plain.before, variance: corrected.before.variance },
    after: { ...plain.after, variance: corrected.after.variance },
    likeForLike: corrected.likeForLike,
    weight: corrected.weight / inflation,
    standardError: corrected.standardError * Math.sqrt(inflation),
  };
}

function tableOf(index: Combinations, sides: readonly SampleInCells[], strata: Strata): Table {
  const most = sides
    .flatMap(({ entries }) => entries)
    .reduce((sum, { length }) => sum + length / ENTRY_LENGTH, 0);
  const [combination, cell, level] = [new Int32Array(most), new Int32Array(most), new Int32Array(most)];
  const [sessions, total] = [new Float64Array(most), new Float64Array(most)];
  let [length, firstOfAfter] = [0, 0];
  for (const [side, sample] of sides.entries()) {
    firstOfAfter = length;
    const counts = new Uint8Array(index.combinations.length);
    for (const one of sample.combinations) counts[one] = 1;
    for (const entries of sample.entries)
      for (let at = 0; at < entries.length; at += ENTRY_LENGTH) {
        const own = entries[at] as number;
        if (!counts[own] || !entries[at + 1]) continue;
        combination[length] = own;
        cell[length] = entries[at + 1] as number;
        level[length] = side * strata.count + (strata.ids[own] as number);
        sessions[length] = entries[at + 2] as number;
        total[length++] = entries[at + 3] as number;
      }
  }
  return { length, firstOfAfter, combination, cell, level, sessions, total };
}

function sumBy(groups: Int32Array, count: number, values: Float64Array): Float64Array {
  const sums = new Float64Array(count);
  for (let at = 0; at < groups.length; at++) (sums[groups[at] as number] as number) += values[at] as number;
  return sums;
}

/** The cells' effects. They average zero on the first side, so a session without a cell counts as an average one. */
function fit(table: Table, cells: number, levels: number, sweeps: number): Float64Array {
  const { length, firstOfAfter, cell, level, sessions, total } = table;
  /** Gives the function for each group's mean score, less the effects of the other grouping. */
  const meansOf = (groups: Int32Array, count: number, others: Int32Array) => {
    const [sizes, totals] = [sumBy(groups, count, sessions), sumBy(groups, count, total)];
    return (ofOthers: Float64Array): Float64Array => {
      const rest = totals.slice();
      for (let at = 0; at < length; at++)
        (rest[groups[at] as number] as number) -=
          (sessions[at] as number) * (ofOthers[others[at] as number] as number);
      return rest.map((sum, group) => sum / (sizes[group] || 1));
    };
  };
  const [ofLevels, ofCells] = [meansOf(level, levels, cell), meansOf(cell, cells, level)];
  let effects: Float64Array = new Float64Array(cells);
  for (let sweep = 0; sweep < sweeps; sweep++) effects = ofCells(ofLevels(effects));

  let [sum, count] = [0, 0];
  for (let at = 0; at < firstOfAfter; at++) {
    sum += (sessions[at] as number) * (effects[cell[at] as number] as number);
    count += sessions[at] as number;
  }
  return effects.map((effect) => effect - sum / count);
}

/** Σ(y − e) = Σy − n·e, and Σ(y − e)² = Σy² − 2e·Σy + n·e². */
function subtracted(table: Table, effects: Float64Array, [first, second]: [Sums, Sums]): [Sums, Sums] {
  const [before, after] = [first.slice(), second.slice()];
  for (let at = 0; at < table.length; at++) {
    const sums = at < table.firstOfAfter ? before : after;
    const to = (table.combination[at] as number) * SUMS_PER_COMBINATION;
    const effect = effects[table.cell[at] as number] as number;
    const moved = (table.sessions[at] as number) * effect;
    (sums[to + 1] as number) -= moved;
    (sums[to + 2] as number) += effect * (moved - 2 * (table.total[at] as number));
  }
  return [before, after];
}
