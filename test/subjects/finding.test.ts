import { describe, expect, it } from 'vitest';
import { userHash } from '../../src/contract/ids.js';
import { Calendar } from '../../src/contract/week.js';
import { erase } from '../../src/pipeline/erasure/forget.js';
import { expire } from '../../src/pipeline/erasure/retention.js';
import { renameSubject } from '../../src/pipeline/subjects/names.js';
import compare from '../../src/queries/questions/compare.js';
import replies from '../../src/queries/questions/replies.js';
import weekly from '../../src/queries/questions/weekly.js';
import { llmJudgeFor } from '../support/llm-judge.js';
import { DAY_MS, START, watched } from '../support/sessions.js';
import { asking, realModel, withSubjects } from '../support/subjects.js';

const later = ({ occurred_at }, minutes) =>
  new Date(Date.parse(occurred_at) + minutes * 60_000).toISOString();
const serialOf = async (store) => (await store.row('SELECT max(serial) AS serial FROM discoveries')).serial;

describe('subjects', () => {
  it('are found at 300 sessions, each within one topic, and are a dimension of the figures and the replies', async () => {
    const { add, listed, topics, ask, store } = await withSubjects();
    const sessions = asking(0, 4);
    await add(sessions.slice(0, 299));
    expect(await listed()).toEqual([]);
    await add(sessions.slice(299));

    const found = await topics();
    expect(found.filter(({ topics }) => topics.length > 1)).toEqual([]);
    expect(found.length).toBeLessThan(9);
    expect(new Set(found.flatMap(({ topics }) => topics)).size).toBe(4);
    expect(new Set(found.map(({ name }) => name)).size).toBe(found.length);
    expect(await store.rows("SELECT * FROM weekly_metrics_by_tag WHERE tag = 'subject'")).toEqual([]);
    const recounted = await store.rows(`
      SELECT subject, count() AS completed, round(avg(helpfulness), 9) AS mean FROM reflections JOIN reply_subjects USING (app, event_id)
      GROUP BY subject ORDER BY subject`);
    const { rows } = await ask(weekly, { by: 'subject' });
    expect(
      rows.map(({ subject, completed, mean_helpfulness }) => ({
        subject,
        completed,
        mean: +mean_helpfulness.toFixed(9),
      })),
    ).toEqual(recounted);
    expect(rows.reduce((sum, { completed }) => sum + completed, 0)).toBe(sessions.length);

    const [{ subject, name, completed }] = rows;
    for (const called of [subject, name.toUpperCase()]) {
      expect((await ask(weekly, { where: [`subject=${called}`] })).rows).toEqual([rows[0]]);
      expect((await ask(replies, { where: [`subject=${called}`, 'app=support'] })).total).toBe(completed);
    }
  });

  it("come from a session's first request that says something, whatever the order of arrival and the reply", async () => {
    const { add, subjectOf } = await withSubjects();
    const sessions = asking(0, 4);
    const [refund, password] = ['refund', 'password'].map((topic) =>
      sessions.find(({ task_id }) => task_id === topic),
    );
    const at = { occurred_at: '2026-03-08T23:50:00.000Z' };
    const turn = (event_id, session_id, minutes, { input_text }) => ({
      ...refund,
      event_id,
      session_id,
      input_text,
      output_text: password.input_text,
      occurred_at: later(at, minutes),
    });
    await add(sessions, [
      turn('hi', 'a', 0, { input_text: 'Hi there! 👋' }),
      turn('second', 'b', 2, password),
      turn('alone', null, 0, refund),
      turn('thanks', null, 0, { input_text: 'ok, thanks' }),
    ]);
    const before = await subjectOf();
    expect([before.hi, before.second, before.alone, before.thanks]).toEqual([
      undefined,
      before[password.event_id],
      before[refund.event_id],
      undefined,
    ]);

    await add([
      turn('asked', 'a', 1, refund),
      turn('next week', 'a', 20, password),
      turn('first', 'b', 1, refund),
    ]);
    const after = await subjectOf();
    for (const id of ['hi', 'asked', 'next week', 'first', 'second'])
      expect(after[id], id).toBe(after[refund.event_id]);
  });

  it('take more hard questions for mix, where an app without them gets an alert', async () => {
    const changes = (topic) => ({ drop: topic === 'battery' ? 0.25 : 0 });
    const weeks = [
      asking(0, 7, { changes }),
      asking(7, 11, { changes, shares: { refund: 0.1, password: 0.2, delivery: 0.2, battery: 0.5 } }),
    ];
    expect(await (await watched()).alertsAfter(...weeks)).toHaveLength(1);

    const { add, ask, listed } = await withSubjects();
    await add(weeks[0]);
    expect(await add(weeks[1])).toEqual([]);
    const asked = { weeks: ['2026-03-02', '2026-03-09'] };
    const [whole] = (await ask(compare, asked)).rows;
    expect(whole).toMatchObject({
      finding: 'no clear change',
      like_for_like: expect.closeTo(0, 1.7),
      mix: expect.closeTo(whole.change, 1.7),
    });
    expect(whole.change).toBeLessThan(-0.07);
    expect((await ask(compare, { ...asked, without: ['subject'] })).rows[0].finding).toBe('worse');
    expect((await listed({ from: '2026-03-09' }))[0]).toMatchObject({
      trend: 'growing',
      helpfulness: expect.closeTo(0.5, 1),
    });
  });

  it('name a stale document in an alert, whose subject keeps its id and its given name through rediscoveries', async () => {
    const { add, ask, listed, store, subjectOf, alertsAfter } = await withSubjects();
    const traffic = (from, until, isStale) =>
      asking(from, until, {
        changes: (topic) =>
          topic === 'refund'
            ? {
                input_text: 'I want a refund for my purchase',
                ...(isStale && { drop: 0.35, documents: [{ id: 'kb/refunds-2023', text: '' }] }),
              }
            : {},
      });
    await add(traffic(0, 7));
    const before = await subjectOf();
    const [alert, ...others] = await add(traffic(7, 10, true));
    const { subject } = alert.slice;
    expect(others).toEqual([]);
    expect(alert.text).toMatch(
      /^Helpfulness in support fell from 0\.7\d to 0\.[34]\d for questions about .*refund.*, since .* What grew: the document kb\/refunds-2023 \(0% to 100%\)\.$/,
    );
    expect((await listed({ from: '2026-03-09' }))[0]).toMatchObject({
      subject,
      finding: 'worse',
      change: expect.closeTo(-0.35, 1),
    });
    expect((await ask(compare, { alert: alert.alert_id })).rows[0].like_for_like).toBe(alert.like_for_like);
    expect((await ask(compare, { weeks: ['2026-03-02', '2026-03-09'] })).rows).toContainEqual(
      expect.objectContaining({ slice: { subject }, subject_name: alert.subject_name, finding: 'worse' }),
    );

    await renameSubject(store, subject, ' refunds ');
    await expect(renameSubject(store, 'none', 'x')).rejects.toThrow('No subject has the id none.');
    await expect(renameSubject(store, subject, 'Other')).rejects.toThrow('already has that name');
    // While nothing gives sessions a subject, nobody knows whether people still ask about refunds.
    const own = (alerts) => alerts.find(({ alert_id }) => alert_id === alert.alert_id);
    expect(own(await alertsAfter(traffic(10, 14, true)))).toMatchObject({ ended_at: null });

    const serial = await serialOf(store);
    expect(own(await add(traffic(14, 18)))).toMatchObject({
      end_reason: 'recovered',
      text: expect.stringContaining('questions about refunds,'),
    });
    expect(await serialOf(store)).toBeGreaterThan(serial);
    const after = await subjectOf();
    expect(Object.keys(before).filter((id) => before[id] === after[id]).length).toBeGreaterThan(0.9 * 7 * 96);
  });

  it('give a new kind of request a name of its own, and report it as new and unmatched, and not as a regression', async () => {
    const { add, listed, topics, ask } = await withSubjects();
    await add(asking(0, 14));
    const shares = { refund: 0.1, password: 0.3, delivery: 0.3, battery: 0.1, recipe: 0.2 };
    for (const day of [14, 16])
      expect(
        await add(
          asking(day, day + 2, { shares, changes: (topic) => ({ drop: topic === 'recipe' ? 0.25 : 0 }) }),
        ),
      ).toEqual([]);
    const [first] = await listed({ from: '2026-03-16' });
    expect(first).toMatchObject({ trend: 'new', earlier_share: 0, change: null });
    expect(await topics()).toContainEqual({ subject: first.subject, name: first.name, topics: ['recipe'] });
    const { rows, notes } = await ask(compare, { weeks: ['2026-03-09', '2026-03-16'] });
    expect(rows[0].finding).toBe('no clear change in matched sessions');
    expect(notes.join()).toContain(`questions about ${first.name}`);
  });

  it('do not have the hours of an upgraded store checked again, but do not hide events that came with a discovery', async () => {
    const { alertsAfter, add, listed } = await withSubjects();
    // The refunds' drop is balanced elsewhere, so only subjects can show it.
    const hidden = (topic) => ({ drop: topic === 'refund' ? 0.3 : -0.053 });
    expect(await alertsAfter(asking(0, 7), asking(7, 10, { changes: hidden }), asking(10, 24))).toEqual([]);
    expect(await add()).toEqual([]);
    expect(await listed()).not.toEqual([]);

    const imported = (from, until, drop) => asking(from, until, { changes: () => ({ app: 'mail', drop }) });
    const alerts = await add(imported(0, 4, 0), imported(4, 6, 0.2));
    expect(alerts.filter(({ app }) => app === 'mail')).toMatchObject([{ slice: {} }]);
  });

  it('are found whole after a stop at any step', async () => {
    const { store, record, newFinder, aggregate, listed } = await withSubjects();
    const embedder = realModel();
    await record(asking(0, 4));
    for (const [table, skipped] of [
      ['session_subjects', 0],
      ['session_subjects', 1],
      ['session_subjects', 1],
      ['subject_names', 1],
      ['week_changes', 0],
      ['subject_progress', 0],
    ]) {
      let seen = 0;
      const insert = (into, ...rest) =>
        into === table && seen++ === skipped
          ? Promise.reject(new Error('stopped'))
          : store.insert(into, ...rest);
      const failing = new Proxy(store, {
        get: (_, name) => (name === 'insert' ? insert : store[name].bind(store)),
      });
      await expect(newFinder({ store: failing, embedder }).catchUp(), table).rejects.toThrow('stopped');
    }
    await newFinder({ embedder }).catchUp();
    await aggregate();
    const rows = await listed();
    expect(rows.reduce((sum, { sessions }) => sum + sessions, 0)).toBe(4 * 96);
    expect(rows.filter(({ name, subject }) => name === subject && name !== 'other')).toEqual([]);
  });

  it('are left to an app that has its own tag, whose rows keep their columns', async () => {
    const { add, ask, listed, store } = await withSubjects();
    await add(asking(0, 4, { changes: (topic) => ({ tags: { subject: topic } }) }));
    expect(await store.rows('SELECT * FROM session_subjects')).toEqual([]);
    expect((await listed()).map(({ name }) => name).sort()).toEqual([
      'battery',
      'delivery',
      'password',
      'refund',
    ]);
    const [{ completed }] = (await ask(weekly, { by: 'tag:subject', where: ['subject=refund'] })).rows;
    expect((await ask(weekly, { by: 'subject' })).rows.at(-1)).toMatchObject({
      tag: 'subject',
      value: 'refund',
      subject: 'refund',
      completed,
    });
    expect((await ask(replies, { where: ['subject=refund'] })).total).toBe(completed);
  });
});

describe("a subject's name", () => {
  const about = (text, fields) => (topic, n) =>
    topic === 'refund' ? { input_text: text, ...fields(n) } : {};
  const names = async (store) =>
    (await store.rows('SELECT name FROM subject_names')).map(({ name }) => name).join('\n');

  it('holds no word that only one user wrote, also once another is forgotten', async () => {
    const { add, store } = await withSubjects();
    await add(
      asking(0, 4, { changes: about('Zanzibar refund', () => ({ user_id: 'loner' })) }),
      asking(0, 4, {
        changes: (topic, n) => ({
          app: 'pair',
          ...about('Quixote refund', () => ({ user_id: `twin${n % 2}` }))(topic),
        }),
      }),
      asking(0, 4, {
        changes: (topic) => ({
          app: 'open',
          ...about('Marmalade refund', () => ({}))(topic),
          user_id: 'anonymous',
        }),
      }),
    );
    expect(await names(store)).toMatch(/^(?![^]*zanzibar)(?=[^]*quixote)(?=[^]*marmalade)/);
    await erase(store, userHash('twin0'));
    expect(await names(store)).toMatch(/^(?![^]*quixote)(?=[^]*marmalade)/);
    expect(await store.rows("SELECT 1 FROM session_subjects WHERE user_id = 'twin0'")).toEqual([]);
  });

  it('loses the words of forgotten users whose requests have expired', async () => {
    const { add, store } = await withSubjects();
    await add(asking(0, 4, { changes: about('Quixote refund', (n) => ({ user_id: `twin${n % 2}` })) }));
    await expire(store, new Calendar('UTC'), { textDays: 1 }, START + 6 * DAY_MS);
    expect(await names(store)).toContain('quixote');
    await erase(store, userHash('twin0'));
    expect(await names(store)).toMatch(/^(?![^]*quixote)(?=[^]*password)/);
  });

  it("is the judge's, unless that holds such a word or the judge fails", async () => {
    const answers = { password: 'signing in', refund: "Zanzibar's refunds" };
    const { llm, server } = await llmJudgeFor(({ body }) => {
      const name = Object.entries(answers).find(([word]) =>
        body.messages.at(-1).content.split('other-subjects')[0].includes(word),
      )?.[1];
      return {
        body: {
          choices: [{ finish_reason: 'stop', message: { content: JSON.stringify({ reasoning: '', name }) } }],
        },
      };
    });
    const { add, topics } = await withSubjects({ llm });
    await add(
      asking(0, 4, {
        changes: (topic, n) =>
          n === 7 ? { input_text: 'I want a refund for my Zanzibar booking', task_id: 'refund' } : {},
      }),
    );
    const nameOf = async (topic) =>
      (await topics())
        .filter(({ topics }) => topics[0] === topic)
        .map(({ name }) => name)
        .join();
    expect(await nameOf('password')).toContain('signing in');
    expect(await nameOf('refund')).toMatch(/^(?!.*zanzibar).*refund/i);
    expect(await nameOf('battery')).toContain('battery');
    expect(server.callsWith('Zanzibar')).toEqual([]);
  });
});

it('retention takes the vectors with the text, and new sessions get their subjects again', async () => {
  const { add, store, subjectOf } = await withSubjects();
  await add(asking(0, 4));
  const before = await subjectOf();
  await expire(store, new Calendar('UTC'), { textDays: 1 }, START + 6 * DAY_MS);
  expect(await store.rows("SELECT 1 FROM session_subjects WHERE vector != ''")).toEqual([]);
  await add(asking(6, 8));
  const after = await subjectOf();
  expect(after).toMatchObject(before);
  expect(Object.values(after).filter((subject) => subject !== 'other').length).toBeGreaterThan(0.9 * 6 * 96);
});

it('a session keeps the subject of its first request over three weeks', async () => {
  const { add, subjectOf } = await withSubjects();
  const sessions = asking(0, 4);
  const turns = [
    'I want a refund for my purchase',
    'The battery of my laptop drains quickly',
    'My phone does not charge',
  ];
  await add(
    sessions,
    turns.map((input_text, week) => ({
      ...sessions[0],
      event_id: `long${week}`,
      session_id: 'long',
      input_text,
      occurred_at: later(sessions[0], week * 7 * 24 * 60),
    })),
  );
  const { long0, long1, long2 } = await subjectOf();
  expect([long1, long2]).toEqual([long0, long0]);
  expect(long0).toMatch(/^[0-9a-f]{8}$/);
});

it('a change to a week from long before the upgrade gives a subject only to its new sessions', async () => {
  const { add, store, subjectOf } = await withSubjects();
  const [old, imported] = [asking(0, 4), asking(4, 5)];
  const upgrade = Date.parse(old[0].reflected_at) + 1000;
  await store.insert('subject_progress', [
    { week_start: '2026-03-02', revision: 0, skips_until: new Date(upgrade).toISOString() },
  ]);
  await add(
    old,
    asking(7, 11),
    imported.map((result) => ({ ...result, reflected_at: new Date(upgrade + 1000).toISOString() })),
  );
  const subjects = await subjectOf();
  expect(
    [old, imported].map((results) => results.filter(({ event_id }) => subjects[event_id]).length),
  ).toEqual([0, 96]);
});

it("an app's own tag subject corrects for mix, also beside an app with discovered subjects", async () => {
  const { add, ask } = await withSubjects();
  const changes = (topic, n) => ({
    app: 'own',
    event_id: `own${n}`,
    tags: { subject: topic },
    drop: topic === 'battery' ? 0.25 : 0,
  });
  const shares = { refund: 0.1, password: 0.2, delivery: 0.2, battery: 0.5 };
  await add(
    asking(0, 7, { changes }),
    asking(7, 11, { changes, shares }),
    asking(0, 11).filter((_, at) => at % 3 === 0),
  );
  const [row] = (await ask(compare, { weeks: ['2026-03-02', '2026-03-09'] })).rows;
  expect(row.mix).toBeLessThan(-0.04);
  expect(row.finding).toBe('no clear change');
});

it('an incident in a subject recovers although most sessions only say hello', async () => {
  const { add } = await withSubjects();
  const traffic = (from, until, drop) => [
    ...asking(from, until, {
      changes: (topic) => (topic === 'refund' ? { input_text: 'I want a refund for my purchase', drop } : {}),
    }),
    ...['a', 'b'].flatMap((copy) =>
      asking(from, until, {
        changes: (_, n) => ({ event_id: copy + n, session_id: copy + n, input_text: 'Hi' }),
      }),
    ),
  ];
  await add(traffic(0, 7, 0));
  expect(await add(traffic(7, 10, 0.35))).toMatchObject([
    { ended_at: null, text: expect.stringContaining('refund') },
  ]);
  expect(await add(traffic(10, 20, 0))).toMatchObject([{ end_reason: 'recovered' }]);
});

describe('unusual traffic', () => {
  const KINDS = {
    german: (n) =>
      `Wie kann ich mein Passwort für ${['das Konto', 'die App', 'den Zugang'][n % 3]} zurücksetzen?`,
    japanese: (n) => `${['注文', '商品', '予約'][n % 3]}の返金はいつ届きますか`,
    code: (n) =>
      `TypeError: cannot read properties of undefined\n  at render (app.js:${n}:7)\nfunction render(props) { return props.items.map(x => x.id); }`,
    long: (n) =>
      `Summarise this contract. ${`Clause ${n} binds the tenant. `.repeat(n % 40 === 3 ? 3500 : 50)} What is the notice period?`,
  };

  it('in other languages, in code and of 100 kB falls into its own subjects', async () => {
    const { add, topics } = await withSubjects();
    const kinds = Object.entries(KINDS);
    await add(
      asking(0, 4, { changes: (_, n) => ({ task_id: kinds[n % 4][0], input_text: kinds[n % 4][1](n) }) }),
    );
    const found = await topics();
    expect(found.filter(({ topics }) => topics.length > 1)).toEqual([]);
    const nameOf = (kind) =>
      found
        .filter(({ topics }) => topics[0] === kind)
        .map(({ name }) => name)
        .join();
    expect(Object.keys(KINDS).map(nameOf)).toEqual(
      [/passwort|konto/, /返金|注文/, /[a-z]{3}/, /clause|contract|binds|notice/].map((name) =>
        expect.stringMatching(name),
      ),
    );
  });

  it('that is all alike is one subject, and traffic that says nothing has none', async () => {
    const { add, listed } = await withSubjects();
    await add(
      asking(0, 4, { changes: (_, n) => ({ input_text: `Where is my order ${1000 + 37 * n}?` }) }),
      asking(0, 4, { changes: () => ({ app: 'greeter', input_text: 'Hello' }) }),
    );
    expect(await listed()).toMatchObject([{ app: 'support', name: 'order', share: 1, cost: 0 }]);
  });

  it('of 2,000 small apps needs no model', async () => {
    const embedder = { name: 'none', embed: () => expect.unreachable(), load: () => expect.unreachable() };
    const { record, finder, store } = await withSubjects({ embedder });
    await record(asking(0, 42, { changes: (_, n) => ({ app: `app${n % 2000}` }) }));
    expect(await finder.catchUp()).toBe(true);
    expect(await store.rows('SELECT * FROM discoveries')).toEqual([]);
    expect(await store.rows('SELECT * FROM subject_progress FINAL')).toHaveLength(6);
  });
});
