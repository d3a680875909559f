import { median } from 'simple-statistics';
import { CONCERNS } from '../../src/judges/built-in/concerns.js';
import { loadModel, type Model } from '../../src/judges/built-in/model/model.js';
import { QUALITIES } from '../../src/judges/built-in/model/quality.js';
import { reachVerdict } from '../../src/judges/built-in/verdict.js';
import { agreement, type Agreement } from '../../src/platform/statistics/agreement.js';
import { SeededRandom } from '../../src/platform/statistics/seeded-random.js';
import type { HeldOut } from './cross-validation.js';
import { TARGET, type RatedRow } from './rated-rows.js';
import { train, type TrainingRow } from './train.js';
import { BREAKAGES, type Breakage } from './twins.js';

const WELL_RATED = 0.75;
const BROKEN_COPIES_PER_REPLY = 3;

const isWellRated = ({ row }: HeldOut): boolean => (row.ratings.helpfulness ?? 0) >= WELL_RATED;
const isTarget = ({ row }: HeldOut): boolean => row.source === TARGET;
const share = (outcomes: readonly boolean[]): string =>
  `${((100 * outcomes.filter(Boolean).length) / outcomes.length).toFixed(1)}%`;

function table(header: string[], rows: string[][]): string {
  return [header, header.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

export function agreementTable(heldOut: readonly HeldOut[]): string {
  const judged = heldOut
    .filter(isTarget)
    .map(({ row, model }) => ({ row, verdict: reachVerdict(row.exchange, model) }));
  const rows = QUALITIES.map((quality) => {
    const figure = (scoreOf: (item: (typeof judged)[number]) => number): string =>
      shown(
        agreement(
          judged.map((item) => ({
            group: item.row.group,
            score: scoreOf(item),
            rating: item.row.ratings[quality] ?? 0,
          })),
        ),
      );
    return [
      quality,
      figure(({ verdict }) => verdict[quality]),
      figure(({ row }) => row.exchange.output_text.length),
    ];
  });
  return table([`Spearman, ${judged.length} replies`, 'judge', 'length of the reply'], rows);
}

/** The features were chosen on TARGET. Each other source is scored by a model that was fitted without it. */
export function unseenTable(rows: readonly TrainingRow[]): string {
  const sources = [...new Set(rows.map(({ source }) => source))].filter((source) => source !== TARGET);
  const lines = sources.flatMap((source) => {
    const model = loadModel(train(rows.filter((row) => row.source !== source)));
    return QUALITIES.flatMap((quality) => {
      const rated = rows.filter((row) => row.source === source && row.ratings[quality] !== undefined);
      const figure = (scoreOf: (row: RatedRow) => number): string =>
        shown(
          agreement(
            rated.map((row) => ({
              group: row.group,
              score: scoreOf(row),
              rating: row.ratings[quality] ?? 0,
            })),
          ),
        );
      if (rated.length === 0) return [];
      const judge = figure((row) => reachVerdict(row.exchange, model)[quality]);
      return [
        [`${source} (${rated.length})`, quality, judge, figure((row) => row.exchange.output_text.length)],
      ];
    });
  });
  return table(['Spearman, on a source that was left out', 'score', 'judge', 'length of the reply'], lines);
}

function shown({ spearman, low, high }: Agreement): string {
  return `${spearman.toFixed(2)} (${low.toFixed(2)} to ${high.toFixed(2)})`;
}

export function twinTable(heldOut: readonly HeldOut[]): string {
  const wellRated = heldOut.filter(isTarget).filter(isWellRated);
  const rows = Object.entries<Breakage>(BREAKAGES).map(([concern, breakage]) => {
    const random = new SeededRandom(concern);
    const pairs = wellRated.flatMap(({ row: { exchange, group }, model }) => {
      const otherReplies = wellRated.flatMap(({ row }) =>
        row.group === group ? [] : row.exchange.output_text,
      );
      const intact = reachVerdict(exchange, model);
      return Array.from({ length: BROKEN_COPIES_PER_REPLY }, () => {
        const broken = reachVerdict(
          { ...exchange, output_text: breakage(exchange.output_text, random, otherReplies) },
          model,
        );
        return { won: intact.helpfulness > broken.helpfulness, named: broken.concerns.includes(concern) };
      });
    });
    return [`\`${concern}\``, share(pairs.map(({ won }) => won)), share(pairs.map(({ named }) => named))];
  });
  return table(
    [`${wellRated.length * BROKEN_COPIES_PER_REPLY} pairs each`, 'intact reply wins', 'concern named'],
    rows,
  );
}

export function falseAlarmTable(heldOut: readonly HeldOut[]): string {
  const wellRated = heldOut.filter(isWellRated);
  const samples = [wellRated.filter(isTarget), wellRated.filter((item) => !isTarget(item))].map((items) =>
    items.map(({ row, model }) => reachVerdict(row.exchange, model).concerns),
  );
  const rows = CONCERNS.map((concern) => [
    `\`${concern}\``,
    ...samples.map((sample) => share(sample.map((concerns) => concerns.includes(concern)))),
  ]);
  const any = ['any', ...samples.map((sample) => share(sample.map((concerns) => concerns.length > 0)))];
  const [target = 0, others = 0] = samples.map((sample) => sample.length);
  return table(
    ['named on well-rated replies', `${TARGET} (${target})`, `other sources (${others})`],
    [...rows, any],
  );
}

export function speed(rows: readonly RatedRow[], model: Model): string {
  const exchanges = rows.flatMap(({ source, exchange }) => (source === TARGET ? exchange : []));
  const passes = Array.from({ length: 11 }, () => {
    const start = performance.now();
    for (const exchange of exchanges) reachVerdict(exchange, model);
    return (1000 * (performance.now() - start)) / exchanges.length;
  });
  return `${median(passes).toFixed(0)} microseconds per conversation (median of ${passes.length} passes)`;
}
