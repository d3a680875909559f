// Measures the corrected figure's interval on rated files. Usage: npm run simulate:corrected -- [--draws N] FOLDER
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { mean } from 'simple-statistics';
import { builtinJudge } from '../../src/judges/built-in/judge.js';
import { normalise } from '../../src/pipeline/ingest/normalise.js';
import { reflect } from '../../src/pipeline/reflect/reflect.js';
import { byGroup } from '../../src/platform/runtime/groups.js';
import { ALL_TABLES } from '../../src/platform/store/tables.js';
import { withScratchStore } from '../scratch-store.js';
import { addDraws, addSessionDraws, figures, queues, rate, weekOf } from './ratings.js';

const { values, positionals } = parseArgs({
  options: { draws: { type: 'string', default: '1000' }, only: { type: 'string', default: '' } },
  allowPositionals: true,
});
const DRAWS_AT_ONCE = 50;

const FILES = {
  'llm-rubric-sessions': ({ satisfaction }) => (satisfaction - 1) / 3,
  helpsteer2: ({ helpfulness }) => helpfulness / 4,
  oasst1: ({ helpfulness }) => helpfulness,
};

async function repliesOf(name) {
  const replies = [];
  for (const line of readFileSync(join(positionals[0], `${name}.jsonl`), 'utf8')
    .split('\n')
    .filter(Boolean)) {
    const row = JSON.parse(line);
    const { interaction } = normalise(row, { place: '', time: Date.now(), defaultUserId: '' });
    const { helpfulness } = await reflect(
      interaction,
      { judge: builtinJudge, redact: [] },
      AbortSignal.any([]),
    );
    replies.push({ rating: FILES[name](row.human), score: helpfulness });
  }
  return replies.filter(({ rating }) => Number.isFinite(rating));
}

/** Rates in the queue's order, and looks at the figures after 30, 100 and 300 ratings. */
async function inOrder(store, week, apps, look, filter) {
  const sizes = [30, 100, 300].filter((size) => size < week.length);
  const offered = await queues(store, apps, sizes.at(-1), 7, filter);
  for (const [at, size] of sizes.entries()) {
    await rate(
      store,
      week,
      offered.flatMap((replies) => replies.slice(sizes[at - 1] ?? 0, size)),
    );
    await look(`${size} ratings`);
  }
}

/** Rates 30 replies on Thursday morning, and goes on once the week has ended. */
async function earlyFirst(store, week, apps, look) {
  await rate(store, week, (await queues(store, apps, 30, 3)).flat());
  await look('30 early ratings');
  const offered = await queues(store, apps, 70);
  for (const [from, until] of [
    [0, 4],
    [4, 20],
    [20, 70],
  ]) {
    await rate(
      store,
      week,
      offered.flatMap((replies) => replies.slice(from, until)),
    );
    await look(`30 early and ${until} later ratings`);
  }
}

/** Rates 30 replies from the queue. Then a team reviews complaints, which are the worst replies. */
async function withComplaints(store, week, apps, look) {
  await rate(store, week, (await queues(store, apps, 30)).flat());
  const worst = week.map((_, at) => at).sort((a, b) => week[a].rating - week[b].rating);
  for (const share of [0.05, 0.15]) {
    const ids = worst.slice(0, share * week.length).map(String);
    await rate(
      store,
      week,
      apps.flatMap((app) => ids.map((event_id) => ({ kind: 'review', app, event_id }))),
    );
    await look(`30 ratings and the worst ${100 * share}%`);
  }
}

async function measure(store, name, week, review, sessions) {
  const meanOf = (isEarly) =>
    mean(week.filter(({ day }) => day < 3 === isEarly).map(({ rating }) => rating)).toFixed(2);
  console.log(
    `${name}: ${week.length} replies, rated ${meanOf(true)} up to Wednesday and ${meanOf(false)} after it`,
  );
  const seen = [];
  for (let first = 0; first < Number(values.draws); first += DRAWS_AT_ONCE) {
    for (const table of ALL_TABLES)
      if (table.writer !== 'migrations') await store.run(`TRUNCATE TABLE ${table.name}`);
    const apps = Array.from({ length: DRAWS_AT_ONCE }, (_, at) => `${name} ${first + at}`);
    await (sessions ? addSessionDraws : addDraws)(store, week, apps);
    await review(
      store,
      week,
      apps,
      async (step) =>
        seen.push(...(await figures(store, week, sessions && 'resolution')).map((row) => ({ ...row, step }))),
      { sessions },
    );
  }
  for (const rows of byGroup(seen, ({ step, judge }) => step + judge)) {
    const [{ step, judge, truth, judge_mean }] = rows;
    const shown = rows.filter(({ corrected }) => corrected !== null);
    const outcome =
      shown.length === 0
        ? 'no figure'
        : `${shown.length} figures, held in ${(100 * mean(shown.map(({ holds }) => Number(holds)))).toFixed(1)}%, ` +
          `±${mean(shown.map(({ low, high }) => (high - low) / 2)).toFixed(3)}, ` +
          `off by ${mean(shown.map(({ corrected }) => corrected - truth)).toFixed(3)} on average`;
    console.log(
      `${name}, ${step}, ${judge} judge at ${judge_mean?.toFixed(2) ?? 'nothing'} against ${truth.toFixed(2)}: ${outcome}`,
    );
  }
}

await withScratchStore(async (store) => {
  const cases = [
    ...Object.keys(FILES).map((file) => [file, file, inOrder]),
    ['whole sessions', 'llm-rubric-sessions', inOrder, true],
    ['helpsteer2, falling', 'helpsteer2', earlyFirst],
    ['helpsteer2, hand-picked', 'helpsteer2', withComplaints],
  ];
  for (const [name, file, review, sessions] of cases.filter(([name]) => name.includes(values.only)))
    await measure(
      store,
      name,
      weekOf(await repliesOf(file), { falling: review === earlyFirst }),
      review,
      sessions,
    );
});
