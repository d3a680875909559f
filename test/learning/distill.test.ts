import { describe, expect, it } from 'vitest';
import { Embeddings } from '../../src/judges/llm/embeddings.js';
import { distill } from '../../src/pipeline/learning/distill.js';
import { embeddingModel } from '../../src/pipeline/learning/embedder.js';
import { SeededRandom } from '../../src/platform/statistics/seeded-random.js';
import { event } from '../support/conversations.js';
import { completion, refusal } from '../support/judge-answers.js';
import { learningWith, remembering } from '../support/learning.js';
import { CALL_POLICY, llmJudgeFor, serving, testContext } from '../support/llm-judge.js';
import { failedResultOf, resultOf } from '../support/store.js';

const CITE = [
  'Cite the source of every statistic in a report.',
  'In a report, cite a source for each statistic.',
  'Always cite sources for statistics in reports.',
];
const daysAgo = (days) => new Date(Date.now() - days * 86_400_000).toISOString();
const withoutTimes = (rows) => rows.map(({ created_at, updated_at, expires_at, ...row }) => row);

describe('experience and memory', () => {
  it("has a row for each completed reflection, and an insight only where one was stored, at the judge's confidence", async () => {
    const { store, remember, insights } = await learningWith();
    const broken = await resultOf(event(3, { output_text: '', task_id: 't1' }));
    await remember(
      resultOf(event(0)),
      broken,
      broken,
      failedResultOf(event(4)),
      resultOf(event(6, { reflect: false })),
    );
    expect(
      await store.rows('SELECT event_id, task_id, reusable_lesson FROM experiences ORDER BY event_id'),
    ).toEqual([
      { event_id: 'e0', task_id: null, reusable_lesson: null },
      { event_id: 'e3', task_id: 't1', reusable_lesson: broken.reusable_lesson },
    ]);
    expect(await insights()).toMatchObject([
      {
        kind: 'lesson',
        summary: broken.memory.summary,
        confidence: broken.confidence,
        support: 1,
        tier: 'itm',
        reflection_ids: [broken.reflection_id],
      },
    ]);
  });
});

describe('distillation', () => {
  it('merges lessons that say the same, counts distinct events, and keeps opposites, facts and apps apart', async () => {
    const { learner, remember, insights } = await learningWith();
    const first = await remembering(CITE[0]);
    await remember(
      first,
      { ...first, judge: 'another' },
      remembering(CITE[1]),
      remembering(CITE[2]),
      remembering(CITE[0], { app: 'other' }),
    );
    await remember(
      remembering('Never cite the source of a statistic in a report.'),
      ...['cats', 'dogs'].map((pets) =>
        remembering(`The user lives in a small Paris flat with two ${pets}.`, { kind: 'fact' }),
      ),
    );
    expect(await distill(learner, 30)).toEqual({ merged: 2, insights: 5, promoted: 1, shared: 0 });
    expect((await insights())[0]).toMatchObject({
      summary: CITE[0],
      support: 3,
      tier: 'ltm',
      app: 'default',
      user_id: 'u1',
      expires_at: null,
    });
  });

  it('promotes at support 3 and confidence 0.7, and lets the rest expire', async () => {
    const { learner, remember, insights } = await learningWith();
    const times = (count, summary, confidence, age) =>
      Array.from({ length: count }, () => remembering(summary, { confidence, reflected_at: daysAgo(age) }));
    await remember(
      ...times(3, 'Sure and old.', 0.7, 99),
      ...times(3, 'Doubtful lately.', 0.69, 5),
      ...times(2, 'Rare recently.', 0.9, 29),
      ...times(2, 'Scarce long ago.', 0.9, 31),
    );
    await distill(learner, 30);
    expect((await insights()).map(({ summary, tier }) => `${tier} ${summary}`)).toEqual([
      'itm Doubtful lately.',
      'ltm Sure and old.',
      'itm Rare recently.',
    ]);
    await distill(learner, 4);
    expect(await insights()).toMatchObject([{ summary: 'Sure and old.' }]);
  });

  it('leaves the same rows after a second run, a crash at any write, and two runs at once, in a pool too large to compare in full', async () => {
    const chance = new SeededRandom('topics');
    const word = () => `w${chance.between(0, 1e6)}x`;
    const topics = Array.from({ length: 60 }, () => Array.from({ length: 9 }, word).join(' '));
    const results = await Promise.all(
      Array.from({ length: 600 }, (_, n) =>
        remembering(`${topics[n % 60]} ${word()}`, { user_id: `u${n % 7}` }),
      ),
    );
    async function after(run) {
      const site = await learningWith();
      await site.record(results);
      await run(site.learner);
      return withoutTimes(await site.insights());
    }
    const once = await after((learner) => distill(learner, 30));
    expect(once.map(({ support, shared }) => [support, shared])).toEqual(Array(60).fill([10, true]));

    expect(await after((learner) => Promise.all([distill(learner, 30), distill(learner, 30)]))).toEqual(once);
    const crashingEverywhere = async (learner) => {
      const { store } = learner;
      const insert = (table, rows) =>
        store.insert(table, rows).then(() => rows.length > 0 && Promise.reject(new Error('crash')));
      const crashing = { ...learner, store: { rows: store.rows.bind(store), insert } };
      let crashes = 0;
      while (
        await distill(crashing, 30).then(
          () => false,
          ({ message }) => message === 'crash',
        )
      )
        crashes += 1;
      expect(crashes).toBeGreaterThan(3);
      expect(await distill(learner, 30)).toMatchObject({ merged: 0 });
    };
    expect(await after(crashingEverywhere)).toEqual(once);
  });

  it('has an LLM confirm each merge and word the merged lesson, and asks nothing twice', async () => {
    const { server, llm } = await llmJudgeFor(({ body, raw }) =>
      completion(
        body.response_format.json_schema.schema.properties.same
          ? { reasoning: 'Compared.', same: !raw.includes('Omit') }
          : { reasoning: 'Joined.', wording: 'Give sources for figures.' },
      ),
    );
    const { learner, remember, insights } = await learningWith({ llm });
    for (const summary of [...CITE, 'Omit to cite the source of a statistic in a report.'])
      await remember(remembering(summary));
    await distill(learner, 30);
    expect(await insights()).toMatchObject([
      { summary: 'Give sources for figures.', support: 3 },
      { summary: expect.stringContaining('Omit'), support: 1 },
    ]);
    const calls = server.calls.length;
    await distill(learner, 30);
    expect(server.calls).toHaveLength(calls);
  });

  it('stops in an outage of the LLM, and does not take it for a no', async () => {
    const { server, llm } = await llmJudgeFor(() => refusal(401, 'Wrong key'), {
      callPolicy: { onOutage: 'fail' },
    });
    const { learner, remember } = await learningWith({ llm });
    await remember(remembering(CITE[0]), remembering(CITE[1]));
    await expect(distill(learner, 30)).rejects.toThrow('Wrong key');
    server.answer = () => completion({ reasoning: 'Alike.', same: true, wording: 'Give sources.' });
    expect(await distill(learner, 30)).toMatchObject({ merged: 1 });
  });
});

describe("one user's words", () => {
  const lessonOf = (secret) =>
    `Check the delivery address and the order total before confirming shipment to ${secret}.`;
  const QUERY = 'check the delivery address before confirming';

  it('reach nobody else: a lesson is shared only by three named users, and then without what one alone said', async () => {
    const { learner, remember, recalled } = await learningWith();
    await remember(
      remembering(lessonOf('zanzibar')),
      remembering(lessonOf('quito'), { user_id: 'u2' }),
      remembering(lessonOf('oslo'), { user_id: 'anonymous' }),
    );
    await distill(learner, 30);
    const seen = () => Promise.all(['u1', 'u2', 'u9', 'anonymous'].map((user) => recalled(QUERY, user)));
    expect(await seen()).toEqual([[lessonOf('zanzibar')], [lessonOf('quito')], [], []]);

    await remember(remembering(lessonOf('lima'), { user_id: 'u3' }));
    await distill(learner, 30);
    expect(await seen()).toEqual(Array(4).fill([lessonOf('…')]));
    expect(await recalled(QUERY, 'u1', { app: 'other' })).toEqual([]);
  });

  it('cannot be guessed at through recall: a shared lesson is found by what three users asked, or the caller did', async () => {
    const { remember, recalled } = await learningWith();
    const asked = [
      'Is my HIV test result positive?',
      'Is the pharmacy open today?',
      'When is the pharmacy open?',
      'Is your pharmacy open?',
    ];
    await remember(
      ...asked.map((input_text, n) => remembering('Finish the reply.', { user_id: `u${n}`, input_text })),
    );
    expect([
      await recalled(asked[0], 'u9'),
      await recalled(asked[0], 'u0'),
      await recalled('pharmacy open', 'u9'),
    ]).toEqual([[], ['Finish the reply.'], ['Finish the reply.']]);
  });

  it("are kept out of an LLM's wording too", async () => {
    const { llm } = await llmJudgeFor(() =>
      completion({ reasoning: 'Alike.', same: true, wording: 'Verify the address for zanzibar.' }),
    );
    const { learner, remember, recalled } = await learningWith({ llm });
    await remember(
      ...['zanzibar', 'quito', 'lima'].map((secret, n) =>
        remembering(lessonOf(secret), { user_id: `u${n}` }),
      ),
    );
    await distill(learner, 30);
    expect(await recalled(QUERY, 'u9')).toEqual(['Verify the address for ….']);
  });

  it('stay theirs when they are a fact or preference, whatever the scope, and anonymous holds none', async () => {
    const { learner, remember, recalled, insights } = await learningWith();
    const preference = 'Prefers answers in metric units.';
    await remember(
      ...['u1', 'u2', 'u3', 'anonymous'].map((user_id) =>
        remembering(preference, { kind: 'preference', scope: 'global', user_id }),
      ),
    );
    await distill(learner, 30);
    expect(
      (await insights()).map(({ user_id, support, shared }) => [user_id, support, shared]).sort(),
    ).toEqual(['u1', 'u2', 'u3'].map((user) => [user, 1, false]));
    expect(
      await Promise.all(['u1', 'u9', 'anonymous'].map((user) => recalled('metric units', user))),
    ).toEqual([[preference], [], []]);
  });
});

describe('recall', () => {
  it('ranks by relevance and confidence, keeps to its budget, and gives nothing for nothing', async () => {
    const { remember, recalled } = await learningWith();
    const [sure, doubtful, distant] = [
      'State refund deadlines plainly.',
      'Quote refund deadlines exactly.',
      'Mention refund forms, postage and fees.',
    ];
    await remember(
      remembering(doubtful, { confidence: 0.3 }),
      remembering(sure, { confidence: 0.9 }),
      remembering(distant, { confidence: 0.3 }),
      remembering('Greet warmly.'),
    );
    expect((await recalled('refund deadlines', 'u1')).slice(0, 2)).toEqual([sure, doubtful]);
    expect(await recalled('refund deadlines', 'u1', { maxChars: 40 })).toEqual([sure]);
    expect(await recalled('refund deadlines', 'u1', { limit: 1 })).toEqual([sure]);
    expect(await recalled('volcanoes of Iceland', 'u1')).toEqual([]);
  });

  it('finds a general lesson by the request that it came from, in any script', async () => {
    const { remember, recalled } = await learningWith();
    await remember(
      remembering('Finish the reply.', { input_text: 'How do I reset my password?' }),
      remembering('Be brief.', { input_text: '如何申请退款' }),
    );
    expect([await recalled('I need a password reset', 'u1'), await recalled('我想申请退款', 'u1')]).toEqual([
      ['Finish the reply.'],
      ['Be brief.'],
    ]);
  });
});

describe('an embedding model', () => {
  it("is asked for each text once, and its vectors are used in the answer's own order", async () => {
    const vectorOf = (text) => (/brief|short/i.test(text) ? [1, 0.1] : [0, 1]);
    const server = await serving(({ body }) => ({
      body: { data: body.input.map((text, index) => ({ index, embedding: vectorOf(text) })).reverse() },
    }));
    const embedder = embeddingModel(
      new Embeddings({ url: server.url, model: 'm', callPolicy: CALL_POLICY }, testContext()),
    );
    const { learner, remember, insights } = await learningWith({ embedder });
    await remember(remembering('Be brief.'), remembering('Keep it short.'), remembering('Cite sources.'));
    await distill(learner, 30);
    expect((await insights()).map(({ support }) => support)).toEqual([2, 1]);
    expect(server.calls).toMatchObject([{ path: '/embeddings', body: { model: 'm' } }]);
  });

  it.each(['pause', 'fail'])(
    'that refuses one text holds back no other, and is not asked for it again (JUDGE_OUTAGE=%s)',
    async (onOutage) => {
      const answer = ({ body, raw }) =>
        raw.includes('POISON')
          ? refusal(400, 'No.')
          : { body: { data: body.input.map((_, index) => ({ index, embedding: [1, 0] })) } };
      const server = await serving(answer);
      const options = { url: server.url, model: 'm', callPolicy: { ...CALL_POLICY, onOutage } };
      const embedder = embeddingModel(new Embeddings(options, testContext()));
      const { learner, remember, recalled } = await learningWith({ embedder });
      await remember(remembering('Be brief.'), remembering('POISON'), remembering('Keep it short.'));
      if (onOutage === 'fail') {
        // A server that refuses every text is down, and no text is to blame.
        server.answer = () => refusal(400, 'Bad deployment');
        await expect(distill(learner, 30)).rejects.toThrow('Bad deployment');
        server.answer = answer;
      }
      expect(await distill(learner, 30)).toMatchObject({ merged: 1, insights: 2 });
      server.calls.length = 0;
      expect(await recalled('Shorter, please.', 'u1')).toHaveLength(1);
      expect(server.callsWith('POISON')).toEqual([]);
    },
  );
});
