import { mean, sum } from 'simple-statistics';
import { describe, expect, it } from 'vitest';
import { DAY_MS } from '../../src/contract/week.js';
import { expire } from '../../src/pipeline/erasure/retention.js';
import {
  correctedBetween,
  describeBias,
  keepCorrectedFigures,
  withCorrectedFigures,
  withThumbs,
} from '../../src/pipeline/feedback/corrected.js';
import { nextToReview } from '../../src/pipeline/feedback/queue.js';
import { readWeekly } from '../../src/pipeline/figures/weekly.js';
import { SeededRandom } from '../../src/platform/statistics/seeded-random.js';
import { readOverview } from '../../src/queries/views/overview.js';
import { give } from '../support/feedback.js';
import { documentedQueries } from '../support/manual.js';
import { days, START } from '../support/sessions.js';
import { migratedStore } from '../support/store.js';

const AFTER = START + 9 * DAY_MS;
const random = new SeededRandom('corrected');
/** The weekend has a third of the traffic. People rate 0.2 lower than the judge, and partly agree with it. */
const WEEK = days(0, 7, () => ({ helpfulness: 0.5 + random.fraction() / 2 })).filter(
  (_, n) => n < 480 || n % 3 === 0,
);
const RATINGS = new Map(WEEK.map((row) => [row.event_id, 0.6 * row.helpfulness + 0.2 * random.fraction()]));

const reviewOf = ({ kind, app, event_id }) => ({ kind, app, event_id, helpfulness: RATINGS.get(event_id) });

async function ratedStore(results = WEEK, options = {}) {
  const site = await migratedStore(options);
  await site.record(results);
  await site.aggregate();
  const next = (count, filter = {}, now = AFTER) => nextToReview(site.store, filter, count, now);
  async function rate(...args) {
    const { replies } = await next(...args);
    await give(site.store, replies.map(reviewOf));
    return replies;
  }
  const figures = () =>
    site.store.rows("SELECT * FROM weekly_corrected WHERE metric = 'helpfulness' ORDER BY judge, app");
  return { ...site, next, rate, figures };
}

/** The formulas of docs/feedback.md, written out plainly. */
function plainFigure(replies, t) {
  const dayOf = (id) => WEEK.find(({ event_id }) => event_id === id).occurred_at.slice(0, 10);
  const rows = replies.map(({ event_id, day }) => {
    const w =
      WEEK.filter((row) => dayOf(row.event_id) === day).length /
      replies.filter((one) => one.day === day).length;
    const f = WEEK.find((row) => row.event_id === event_id).helpfulness;
    return { w, a: w * w * (1 - 1 / w), y: RATINGS.get(event_id), f };
  });
  const total = (term) => sum(rows.map(term));
  const [y, f] = ['y', 'f'].map((name) => total((row) => row.w * row[name]) / total(({ w }) => w));
  const slope = total((row) => row.a * (row.y - y) * (row.f - f)) / total((row) => row.a * (row.f - f) ** 2);
  const corrected = y + slope * (mean(WEEK.map(({ helpfulness }) => helpfulness)) - f);
  const squares = Math.max(
    total((row) => row.a * (row.y - y - slope * (row.f - f)) ** 2),
    (2 * Math.max(y, 1 - y) ** 2 * total(({ a }) => a)) / rows.length,
  );
  const margin = (t * Math.sqrt((rows.length / (rows.length - 2)) * squares)) / total(({ w }) => w);
  const near = (value) => expect.closeTo(value, 5);
  return { corrected: near(corrected), low: near(corrected - margin), high: near(corrected + margin) };
}

describe('the corrected figure', () => {
  it('appears at 30 ratings, follows the formulas, carries over to a new judge and outlives its rows', async () => {
    const { store, calendar, record, aggregate, next, rate, figures } = await ratedStore();
    expect(await figures()).toMatchObject([{ ratings: 0, corrected: null }]);
    const replies = await rate(29);
    expect(await figures()).toMatchObject([{ ratings: 29, corrected: null, low: null, high: null }]);
    expect((await next(1)).progress).toMatchObject({ ratings: 29, needed: 1, obstacle: null });

    replies.push(...(await rate(1)));
    const perDay = Object.values(
      replies.reduce((all, { day }) => ({ ...all, [day]: (all[day] ?? 0) + 1 }), {}),
    );
    expect(perDay.toSorted().join()).toBe('2,2,5,5,5,5,6');
    const [figure] = await figures();
    expect(figure).toMatchObject({ ratings: 30, ...plainFigure(replies, 2.0484) });
    expect(describeBias(figure)).toMatch(
      /the judge is too generous about helpfulness, by 0\.2\d\. It says 0\.7\d/,
    );

    // The copies change nothing.
    await record([
      ...WEEK,
      ...WEEK.map((row) => ({ ...row, judge: 'harsh', helpfulness: row.helpfulness - 0.4 })),
    ]);
    await aggregate(['2026-03-02']);
    const both = await figures();
    expect(both).toEqual([
      figure,
      { ...figure, judge: 'harsh', judge_mean: expect.closeTo(figure.judge_mean - 0.4) },
    ]);
    expect(describeBias(both[1])).toMatch('the judge is too harsh');

    await give(store, [{ event_id: 'e1', helpfulness: 1, occurred_at: START }]);
    await expire(store, calendar, { rowDays: 1 }, Date.now() + 2 * DAY_MS);
    expect(await store.rows('SELECT 1 FROM reflection_rows UNION ALL SELECT 1 FROM feedback_rows')).toEqual(
      [],
    );
    expect(await figures()).toEqual(both);
    expect(await store.rows('SELECT thumbs, share_up FROM weekly_thumbs')).toEqual([
      { thumbs: 1, share_up: 1 },
    ]);
    expect(
      await readOverview(store, { judge: figure.judge, app: '', model: '' }, 'week', calendar),
    ).toMatchObject({
      thumbs: { count: 1, share_up: 1 },
      weeks: [{ corrected: { helpfulness: { value: figure.corrected } } }],
    });
  });

  it('waits for every busy day, by the clock of WEEK_TIMEZONE', async () => {
    const shifted = WEEK.map((row) => ({
      ...row,
      occurred_at: new Date(Date.parse(row.occurred_at) - DAY_MS * (9 / 24)).toISOString(),
    }));
    const { next, rate, figures } = await ratedStore(shifted, { zone: 'Asia/Tokyo' });
    const thursday = Date.parse('2026-03-05T00:00:00+09:00');
    expect((await next(1, {}, thursday - 2 * DAY_MS - 1)).why_empty).toMatch('days that have not ended');
    expect(new Set((await rate(60, {}, thursday)).map(({ day }) => day))).toEqual(
      new Set(['2026-03-02', '2026-03-03', '2026-03-04']),
    );
    expect(await figures()).toMatchObject([{ ratings: 60, corrected: null }]);
    expect((await next(1, {}, thursday)).progress).toMatchObject({
      needed: 4,
      obstacle: expect.stringMatching('2026-03-05, which has not ended'),
    });
    await rate(4);
    expect(await figures()).toMatchObject([{ ratings: 64, corrected: expect.any(Number) }]);
  });

  it('ignores thumbs, skips and hand-picked replies, and counts a reply once', async () => {
    const { store, next, rate, figures } = await ratedStore();
    const [skipped, ...rated] = (await next(36)).replies;
    await give(store, [{ ...reviewOf(skipped), helpfulness: null }, ...rated.map(reviewOf)]);
    const before = await figures();
    expect(before).toMatchObject([{ ratings: 35 }]);

    const rest = (await next(1000)).replies;
    expect(rest).toHaveLength(WEEK.length - 36);
    await give(store, [
      ...WEEK.map(({ event_id }) => ({ event_id, helpfulness: 0 })),
      ...rest.slice(-20).map((reply) => ({ ...reviewOf(reply), helpfulness: 0 })),
      ...rated.map((reply) => ({ ...reviewOf(reply), rater: 'second' })),
    ]);
    expect(await figures()).toEqual(before);

    await give(store, [{ ...reviewOf(skipped) }, ...rest.slice(-20).map(reviewOf)]);
    await rate(1000);
    const truth = expect.closeTo(mean([...RATINGS.values()]), 5);
    expect(await figures()).toMatchObject([
      { ratings: WEEK.length, corrected: truth, low: truth, high: truth },
    ]);
  });

  it('is not moved by reviews of all the worst replies, and allows for gaps in the queue', async () => {
    const { store, next, figures } = await ratedStore();
    const { replies } = await next(60);
    const gaps = new Set(new Map(replies.toReversed().map((reply) => [reply.day, reply])).values());
    await give(store, replies.filter((reply) => !gaps.has(reply)).map(reviewOf));
    const [before] = await figures();
    expect(before.ratings).toBe(60 - 7);

    const worst = WEEK.toSorted((a, b) => RATINGS.get(a.event_id) - RATINGS.get(b.event_id)).slice(0, 110);
    await give(
      store,
      worst
        .filter((row) => !replies.some(({ event_id }) => event_id === row.event_id))
        .map((row) => reviewOf({ ...row, kind: 'review' })),
    );
    expect(await figures()).toEqual([before]);
    // They stay in the queue, which would otherwise hold only the better replies.
    expect((await next(1000)).replies).toHaveLength(WEEK.length - 53);
  });

  it('has an interval of honest width when all 30 ratings are the same', async () => {
    const { store, next, figures } = await ratedStore();
    await give(
      store,
      (await next(30)).replies.map((reply) => ({ ...reviewOf(reply), helpfulness: 1 })),
    );
    // With none in 30, up to a tenth of the replies may still be bad.
    expect(await figures()).toMatchObject([{ corrected: 1, low: expect.closeTo(0.9, 1.7), high: 1 }]);
  });

  it("is read from what the aggregator kept, until the week's reviews or replies change", async () => {
    const nextWeek = days(7, 14);
    const { store, record, aggregate, next, rate, figures } = await ratedStore([...WEEK, ...nextWeek]);
    const first = '2026-03-02';
    const shown = async () => (await correctedBetween(store, { from: first, to: first }))[0];
    /** Returns whether the first week is then read from the kept row, which is marked to tell. */
    async function staysKeptAfter(change) {
      await keepCorrectedFigures(store);
      await store.run(`INSERT INTO corrected_weeks
        SELECT week_start, version, replaceOne(figures, '{', '{"kept":true,') FROM corrected_weeks FINAL`);
      await change();
      expect(await shown()).toMatchObject((await figures()).find(({ week_start }) => week_start === first));
      return 'kept' in (await shown());
    }
    const [reviewed] = await rate(30, { week: first });
    const late = WEEK.slice(0, 50).map((row) => ({
      ...row,
      event_id: `late ${row.event_id}`,
      helpfulness: 0,
    }));

    expect(await staysKeptAfter(() => give(store, [{ event_id: 'e1', helpfulness: 1 }]))).toBe(true);
    expect(
      await staysKeptAfter(() =>
        give(store, [{ kind: 'review', event_id: nextWeek[0].event_id, helpfulness: 1 }]),
      ),
    ).toBe(true);
    expect(await staysKeptAfter(() => rate(1, { week: first }))).toBe(false);
    expect(await staysKeptAfter(() => give(store, [{ ...reviewOf(reviewed), helpfulness: 0 }]))).toBe(false);
    expect(await staysKeptAfter(() => record(late).then(() => aggregate()))).toBe(false);

    // A review that names no app is about the only app that has its event, until another has that id too.
    const [unnamed] = (await next(1, { week: first })).replies;
    await give(store, [{ kind: unnamed.kind, event_id: unnamed.event_id, helpfulness: 1 }]);
    const namesake = { ...nextWeek[0], app: 'docs', event_id: unnamed.event_id };
    expect(await staysKeptAfter(() => record([namesake]))).toBe(false);
  });

  it("counts a thumb in its event's first week, on the Overview too", async () => {
    const [again, fresh] = days(7, 8);
    const { store, calendar } = await ratedStore([...WEEK, { ...again, event_id: 'e1' }, fresh]);
    await give(store, [
      { event_id: 'e1', helpfulness: 1 },
      { event_id: fresh.event_id, helpfulness: 0 },
    ]);
    expect(await store.rows('SELECT up, thumbs FROM weekly_thumbs ORDER BY week_start')).toEqual([
      { up: 1, thumbs: 1 },
      { up: 0, thumbs: 1 },
    ]);
    const { thumbs } = await readOverview(
      store,
      { judge: fresh.judge, app: '', model: '' },
      'week',
      calendar,
    );
    expect(thumbs).toEqual({ count: 1, share_up: 0 });
  });

  it("is shown beside the judge's mean, and for all apps only when nearly all their replies have one", async () => {
    const other = WEEK.slice(0, 96).map((row) => ({ ...row, app: 'docs' }));
    const { store, next, rate, figures } = await ratedStore([...WEEK, ...other]);
    const shown = async (query) =>
      withThumbs(
        store,
        query,
        (await withCorrectedFigures(store, query, await readWeekly(store, query))).rows,
      );
    await rate(30);
    await give(
      store,
      [0, 1, 1, 1].map((helpfulness, n) => ({ app: 'docs', event_id: `e${n}`, helpfulness })),
    );
    expect(await shown({ by: 'app' })).toMatchObject([
      { app: 'docs', ratings: 0, corrected_helpfulness: null, thumbs: 4, thumbs_up_share: 0.75 },
      { app: 'support', ratings: 30, corrected_helpfulness: (await figures())[1].corrected, thumbs: 0 },
    ]);
    expect(await shown({})).toMatchObject([{ ratings: 30, corrected_helpfulness: null, thumbs: 4 }]);

    expect((await next(1)).progress).toMatchObject({ app: 'docs', needed: 30 });
    await rate(30);
    const [docs, support] = await figures();
    const weighted = (96 * docs.corrected + WEEK.length * support.corrected) / (96 + WEEK.length);
    expect(await shown({})).toMatchObject([
      { ratings: 60, corrected_helpfulness: expect.closeTo(weighted, 5) },
    ]);
    expect((await shown({ by: 'version' }))[0]).not.toHaveProperty('ratings');

    const liked = other.slice(0, 1).filter(({ helpfulness }) => helpfulness >= 0.7);
    await give(store, WEEK.map(({ app, event_id }) => ({ app, event_id, helpfulness: 0 })).slice(0, 10));
    expect(await store.rows(documentedQueries('feedback.md')[0])).toHaveLength(
      liked.length + WEEK.slice(0, 10).filter(({ helpfulness }) => helpfulness >= 0.7).length,
    );
  });
});

describe('the review queue', () => {
  it('offers an ended week before the running one, also when today has no traffic yet', async () => {
    const { next } = await ratedStore([...WEEK, ...days(7, 9)]);
    const wednesdayMorning = START + 9.2 * DAY_MS;
    expect((await next(1, {}, wednesdayMorning)).progress).toMatchObject({
      week_start: '2026-03-02',
      obstacle: null,
    });
    expect((await next(1, { week: '2026-03-09' }, wednesdayMorning)).progress.obstacle).toMatch(
      'has not ended',
    );
  });

  it('shows the conversation and nothing that the judge said, and says why it is empty', async () => {
    const { store, calendar, next } = await ratedStore(WEEK.slice(0, 3));
    const { replies, progress } = await next(1);
    expect(Object.keys(replies[0]).sort().join()).toBe(
      'app,context,day,documents,event_id,history,input_text,kind,output_text,queued,tool_calls,truncated,week_start',
    );
    expect(progress.obstacle).toMatch('this week has only 3.');
    expect((await next(5, { today: true }, START)).replies).toHaveLength(3);
    expect((await next(1, { app: 'shop' })).why_empty).toMatch('No judged reply matches');

    await give(store, (await next(3, { week: '2026-03-08' })).replies.map(reviewOf));
    expect((await next(1)).why_empty).toMatch('has been rated or skipped');
    await expire(store, calendar, { textDays: 1 }, Date.now());
    expect((await next(1)).why_empty).toMatch('no text to rate');
  });
});
