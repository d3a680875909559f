// Finds the signs that became more common from one side of a comparison to the other. A sign is a concern, a
// document, a failed tool, or a reason for which the judge failed.
import type { Alert, Cause } from '../../contract/alert.js';
import { readQuery } from '../../platform/store/sql.js';
import type { Store } from '../../platform/store/store.js';
import type { Comparison } from './comparison.js';
import { parametersOf, withSubjects, type Selection } from './selection.js';
import { belongsTo, isTag, parseCombination, tagOf, type Slice } from './slice.js';

const COUNT_SIGNS = withSubjects(readQuery('pipeline/figures/sql/count-signs'));
/** Only the commonest signs of the second side are tested. */
const MAX_SIGNS = 1000;
const SHOWN = 3;
/** Growth of fewer standard errors could be chance. The bar rises with the number of signs of the kind. */
const Z_ALONE = 3;

interface Row {
  key: string;
  kind: Cause['kind'] | 'concern';
  name: string;
  groups: Record<'app' | 'combination', string>[];
  replies: number[];
  sessions: number[];
}

interface Counts extends Pick<Row, 'key' | 'kind' | 'name'> {
  byStratum: Map<string, number>;
  replies: number;
  sessions: number;
}

/** `before` is the share that the first side would have had with the second side's mix, and `plain` the share that it had. */
type Growth = Pick<Row, 'kind' | 'name'> & Record<'before' | 'plain' | 'after', number>;

export interface Grown {
  concerns: (Alert['concerns'][number] & { plain: number })[];
  causes: Cause[];
}

/** It leaves out the replies of the slices in `except`. For a metric of whole sessions, the concerns are their signals and causes. */
export async function whatGrew(
  store: Store,
  { judge, parts, matchedBy }: Comparison,
  except: readonly Slice[] = [],
  metric?: string,
): Promise<Grown> {
  const tags = [...matchedBy, ...except.flatMap((slice) => [...slice.keys()])].filter(isTag).map(tagOf);

  const strata = new Map<string, string | undefined>();
  /** Undefined for traffic that is left out. */
  function stratumOf({ app, combination }: Row['groups'][number]): string | undefined {
    const key = combination + app;
    if (!strata.has(key)) {
      const dimensions = parseCombination(combination).set('app', app);
      const isLeftOut = except.some((slice) => belongsTo(dimensions, slice));
      strata.set(key, isLeftOut ? undefined : JSON.stringify(matchedBy.map((one) => dimensions.get(one))));
    }
    return strata.get(key);
  }

  async function count(selections: Selection[], only: string[]): Promise<Map<string, Counts>> {
    const counted = new Map<string, Counts>();
    for (const [part, selection] of selections.entries()) {
      const rows = await store.rows<Row>(COUNT_SIGNS, {
        ...parametersOf(judge, selection, metric),
        type: 'judged',
        tags: JSON.stringify(tags),
        only: `[${only.join()}]`,
        limit: MAX_SIGNS,
      });
      for (const { key, kind, name, groups, replies, sessions } of rows) {
        const counts: Counts = counted.get(key) ?? {
          key,
          kind,
          name,
          byStratum: new Map(),
          replies: 0,
          sessions: 0,
        };
        counted.set(key, counts);
        for (const [at, group] of groups.entries()) {
          const own = stratumOf(group);
          if (own === undefined) continue;
          const stratum = `${part} ${own}`;
          counts.byStratum.set(stratum, (counts.byStratum.get(stratum) ?? 0) + (replies[at] ?? 0));
          counts.replies += replies[at] ?? 0;
          counts.sessions += sessions[at] ?? 0;
        }
      }
    }
    return counted;
  }

  const later = [
    ...(
      await count(
        parts.map(({ after }) => after),
        [],
      )
    ).values(),
  ]
    .sort((a, b) => +(b.name === '') - +(a.name === '') || b.replies - a.replies)
    .slice(0, MAX_SIGNS);
  const kinds = new Set(later.flatMap(({ kind, name }) => (name === '' ? [] : kind)));
  if (kinds.size === 0) return { concerns: [], causes: [] };
  const earlier = await count(
    parts.map(({ before }) => before),
    later.flatMap(({ kind, key }) => (kinds.has(kind) ? key : [])),
  );
  const grown = later
    .filter(({ name }) => name === '')
    .flatMap((allAfter) => {
      const allBefore = earlier.get(allAfter.key);
      const signs = later.filter(({ kind, name }) => kind === allAfter.kind && name !== '');
      const z = Math.sqrt(Z_ALONE ** 2 + 2 * Math.log(signs.length));
      return allBefore
        ? signs.flatMap((sign) => growthOf([earlier.get(sign.key), sign], [allBefore, allAfter], z) ?? [])
        : [];
    })
    .sort((a, b) => b.after - b.before - (a.after - a.before));
  return {
    concerns: grown
      .flatMap(({ kind, name, ...shares }) => (kind === 'concern' ? { concern: name, ...shares } : []))
      .slice(0, SHOWN),
    causes: grown
      .flatMap(({ kind, name, before, after }) => (kind === 'concern' ? [] : { kind, name, before, after }))
      .slice(0, SHOWN),
  };
}

/**
 * Direct standardisation: the first side's share in each stratum is weighted by the second side's replies in it.
 * A stratum that the first side lacks gets that side's plain share. The variance is Poisson's, with a session as one unit.
 */
function growthOf(
  [had, has]: [Counts | undefined, Counts],
  [allBefore, allAfter]: [Counts, Counts],
  z: number,
): Growth | undefined {
  const [plain, after] = [(had?.replies ?? 0) / allBefore.replies, has.replies / allAfter.replies];
  let [before, spread] = [0, 0];
  for (const [stratum, replies] of allAfter.byStratum) {
    const [weight, matches] = [replies / allAfter.replies, allBefore.byStratum.get(stratum)];
    before += weight * (matches ? (had?.byStratum.get(stratum) ?? 0) / matches : plain);
    spread += weight ** 2 / (matches ?? allBefore.replies);
  }
  const [n0, n1] = [allBefore.sessions / allBefore.replies / spread, allAfter.sessions];
  const pooled = (before * n0 + after * n1) / (n0 + n1);
  const variance = (pooled + 1 / n1) * (1 / n0 + 1 / n1);
  if (!(after - before > z * Math.sqrt(variance))) return undefined;
  const { kind, name } = has;
  return {
    kind,
    name,
    before: +Math.min(1, before).toFixed(4),
    plain: +plain.toFixed(4),
    after: +after.toFixed(4),
  };
}

export function describeCause({ kind, name }: Cause): string {
  return `${{ document: 'the document', tool: 'failures of the tool', failure: "the judge's failure" }[kind]} ${name}`;
}
