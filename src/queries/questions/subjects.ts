import { sum } from 'simple-statistics';
import { z } from 'zod';
import { DAY_MS } from '../../contract/week.js';
import { differenceInCells } from '../../pipeline/figures/cell-effects.js';
import { Combinations } from '../../pipeline/figures/combinations.js';
import { compareRowSchema, findingOf } from '../../pipeline/figures/compare.js';
import { intervalOf } from '../../pipeline/figures/like-for-like.js';
import { RESOLUTION, STRUGGLE } from '../../pipeline/figures/metric.js';
import { weekStates } from '../../pipeline/figures/refresh.js';
import { parametersOf, withSubjects, type Selection } from '../../pipeline/figures/selection.js';
import { indexed, judgesOf, sumsBetween, type SumsRow } from '../../pipeline/figures/session-sums.js';
import { SUBJECT } from '../../pipeline/figures/slice.js';
import { readSubjectNames } from '../../pipeline/figures/subject-names.js';
import { readSubjectProgress, weeksWaiting } from '../../pipeline/subject-progress.js';
import { FIRST_DISCOVERY_AT, trendOf } from '../../pipeline/subjects/schedule.js';
import { byGroup } from '../../platform/runtime/groups.js';
import { findsSubjects } from '../../platform/settings/settings.js';
import { readQuery } from '../../platform/store/sql.js';
import { conditionsOf, FILTERS, latestPeriod, periodOf, text } from '../parameters.js';
import { defineQuestion, readPage, type Sources } from '../question.js';

const CONCERNS = withSubjects(readQuery('queries/sql/concerns-of-subjects'));
const CAUSES = withSubjects(`SELECT app, subject, cause FROM replies_with_subjects WHERE cause IS NOT NULL
  GROUP BY app, subject, cause ORDER BY count() DESC, cause LIMIT 1 BY app, subject`);
const BASELINE_DAYS = 28;

const figure = z.number().nullable();
const row = z.object({
  app: z.string(),
  judge: z.string(),
  subject: z.string().describe('Its id, for where=subject=ID in the other questions.'),
  name: z.string(),
  sessions: z.int(),
  share: z.number().describe("Of the app's sessions that have a subject."),
  earlier_share: figure.describe('In the 28 days before.'),
  trend: z.enum(['new', 'growing']).nullable(),
  helpfulness: z.number().describe("The mean of its sessions' means."),
  clarity: z.number(),
  resolution: figure.describe('The mean over its sessions that have ended.'),
  struggle: figure.describe('The share of those with a signal.'),
  change: figure.describe('Of helpfulness, like for like, against the 28 days before.'),
  low: figure.describe('With high, the 95% interval of change.'),
  high: figure,
  finding: compareRowSchema.shape.finding,
  cost: z.number().describe("How much higher the app's mean helpfulness would be without this subject."),
  concern: z.string().nullable().describe('The commonest one.'),
  concern_share: figure.describe('The share of its replies that have that concern.'),
  cause: z.string().nullable().describe('The commonest reason why its sessions went badly.'),
});
type Row = z.infer<typeof row>;

const round = (value: number): number => +value.toFixed(6) + 0;
const meanOf = ({ sessions, total }: { sessions: number; total: number }): number | null =>
  sessions > 0 ? round(total / sessions) : null;
const subjectOf = ({ dimensions }: SumsRow): string => dimensions.get(SUBJECT) ?? '';

export default defineQuestion({
  name: 'subjects',
  description:
    'What people ask about, found without tags, by default in the latest 14 days with traffic: how much, how well it is answered, and what is new or growing. ' +
    "The subject that costs its app's mean most comes first. Use it to find what to fix, and pass where=subject=ID to replies, weekly or compare.",
  input: {
    ...FILTERS,
    judge: text.optional().describe("Use this judge's scores, and not those of each app's latest one."),
  },
  output: {
    rows: z.array(row),
    default_from: z.iso.date().nullable().describe('The first day, if none was asked for.'),
  },
  async answer(sources, filters, page) {
    const { store, calendar } = sources;
    // A subject's share and cost are those within its app, so the other subjects are read too.
    const slice = conditionsOf(filters);
    const [app, wanted] = [slice.get('app'), slice.get(SUBJECT)];
    slice.delete(SUBJECT);
    const from = filters.from ?? (await latestPeriod(store, calendar, { ...filters, app }));
    const after: Selection = {
      slice,
      ...periodOf({ from }, calendar),
      until: periodOf(filters, calendar).until,
    };
    const before: Selection = { slice, from: after.from - BASELINE_DAYS * DAY_MS, until: after.from };
    const byApp = (rows: readonly SumsRow[]): SumsRow[][] =>
      byGroup(rows.filter(subjectOf), (one) => one.app);
    const earlier = new Map(
      byApp(await sumsBetween(store, before, filters.judge, ['helpfulness'])).map((rows) => [
        rows[0]?.app,
        rows,
      ]),
    );
    const sums = await sumsBetween(store, after, filters.judge, [
      'helpfulness',
      'clarity',
      RESOLUTION,
      STRUGGLE,
    ]);
    const names = await readSubjectNames(store, app);
    const all = byApp(sums)
      .flatMap((later) => subjectsOf(earlier.get(later[0]?.app) ?? [], later))
      .filter(({ subject }) => (wanted ?? subject) === subject)
      .sort((a, b) => b.cost - a.cost || (a.subject < b.subject ? -1 : 1));

    const { rows, next_offset } = await readPage(page, all);
    for (const listed of byGroup(rows, ({ judge }) => judge)) {
      const found = await store.rows<{ app: string; subject: string; commonest: string; share: number }>(
        CONCERNS,
        parametersOf(listed[0]?.judge ?? '', after),
      );
      const concerns = new Map(found.map((one) => [`${one.subject} ${one.app}`, one]));
      const causes = await store.rows<{ app: string; subject: string; cause: string }>(
        CAUSES,
        parametersOf(listed[0]?.judge ?? '', after, RESOLUTION),
      );
      const causeOf = new Map(causes.map((one) => [`${one.subject} ${one.app}`, one.cause]));
      for (const one of listed) {
        one.cause = causeOf.get(`${one.subject} ${one.app}`) ?? null;
        const concern = concerns.get(`${one.subject} ${one.app}`);
        one.name = (Object.hasOwn(names, one.subject) ? names[one.subject] : undefined) ?? one.subject;
        if (concern) [one.concern, one.concern_share] = [concern.commonest, round(concern.share)];
      }
    }
    return {
      rows,
      next_offset,
      default_from: filters.from ? null : from,
      notes: sums.every(subjectOf) ? [] : await whyIncomplete(sources),
      why_empty: `No session that matches has a subject. An app gets subjects once it has ${FIRST_DISCOVERY_AT} sessions in nine weeks.`,
    };
  },
});

/** One app's subjects, under its latest judge. */
function subjectsOf(earlier: readonly SumsRow[], later: readonly SumsRow[]): Row[] {
  const [judge = ''] = judgesOf(later);
  const [before = [], after = []] = [earlier, later].map((rows) => rows.filter((one) => one.judge === judge));
  const totalsOf = (
    rows: readonly SumsRow[],
    metric = 'helpfulness',
  ): { sessions: number; total: number } => {
    const own = rows.filter((one) => one.metric === metric);
    return { sessions: sum(own.map(({ sessions }) => sessions)), total: sum(own.map(({ total }) => total)) };
  };
  const [allBefore, all] = [totalsOf(before), totalsOf(after)];
  const earlierOf = new Map(byGroup(before, subjectOf).map((rows) => [subjectOf(rows[0] as SumsRow), rows]));
  return byGroup(after, subjectOf).flatMap((rows) => {
    const [first] = rows as [SumsRow];
    const [subject, { sessions, total }, clarity] = [
      subjectOf(first),
      totalsOf(rows),
      totalsOf(rows, 'clarity'),
    ];
    if (sessions === 0) return [];
    const index = new Combinations();
    const samples = indexed(index, [
      earlierOf.get(subject) ?? [],
      rows.filter(({ metric }) => metric === 'helpfulness'),
    ])('helpfulness');
    const strata = index.stratifier.by(index.stratifier.choose(index.tags, ...samples));
    const difference = differenceInCells(index, ...samples, strata);
    const finding = findingOf('helpfulness', difference);
    const [low = null, high = null] = (difference.weight > 0 && intervalOf(difference)?.map(round)) || [];
    const had = { sessions: difference.before.sessions, all: allBefore.sessions };
    return {
      ...{ app: first.app, judge, subject, name: subject, sessions, share: round(sessions / all.sessions) },
      earlier_share: had.all > 0 ? round(had.sessions / had.all) : null,
      trend: trendOf({ sessions, all: all.sessions }, had),
      helpfulness: round(total / sessions),
      clarity: round(clarity.total / clarity.sessions),
      ...{ resolution: meanOf(totalsOf(rows, RESOLUTION)), struggle: meanOf(totalsOf(rows, STRUGGLE)) },
      ...{ change: low === null ? null : round(difference.likeForLike), low, high, finding },
      cost:
        sessions < all.sessions
          ? round((all.total - total) / (all.sessions - sessions) - all.total / all.sessions)
          : 0,
      ...{ concern: null, concern_share: null, cause: null },
    };
  });
}

async function whyIncomplete({ store, settings }: Sources): Promise<string[]> {
  if (!findsSubjects(settings))
    return ['New sessions get no subject under SUBJECTS=off, KEEP_TEXT=false or LOCAL_EMBEDDING_MODEL=off.'];
  const progress = await readSubjectProgress(store);
  return !progress.isHealthy && weeksWaiting(await weekStates(store), progress).length > 0
    ? [
        'Some sessions may have no subject yet. The role `subjects` and `afterthought reflect` give them one, if they have the model.',
      ]
    : [];
}
