// Measures subjects on real requests with planted scores. The file is a CSV with `text` and `category`.
// Usage: npm run simulate:subjects -- FILE [--runs N] [--seed N] [--topics WORD,WORD…] [CASE…]
import { readFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { parse } from 'csv-parse/sync';
import { mean, median, min } from 'simple-statistics';
import { packed } from '../../src/pipeline/subjects/geometry.js';
import { gistOf } from '../../src/pipeline/subjects/requests.js';
import { embed } from '../../src/platform/embedding/inference.js';
import { parseSettings } from '../../src/platform/settings/settings.js';
import { CASES, runCases } from './subject-cases.js';

const { values, positionals } = parseArgs({
  options: {
    runs: { type: 'string', default: '30' },
    seed: { type: 'string', default: '0' },
    // In Banking77, the intents that share one of these words are one topic.
    topics: {
      type: 'string',
      default: 'refund,top_up,transfer,exchange,withdrawal,identity,pin,virtual,card_payment',
    },
  },
  allowPositionals: true,
});
const [file, ...names] = positionals;
const { LOCAL_EMBEDDING_MODEL: name, HF_ENDPOINT: hub } = parseSettings(process.env);

const rows = parse(readFileSync(file), { columns: true }).filter(({ text }) => gistOf(text));
const vectors = await embed(
  { name, hub },
  rows.map(({ text }) => gistOf(text)),
);
const topics = values.topics.split(',');
const topicOf = (category) =>
  topics.find((word) => `_${category.toLowerCase()}`.includes(`_${word}`)) ?? category;
const requests = rows.map(({ category }, at) => ({ topic: topicOf(category), vector: packed(vectors[at]) }));

const runs = [];
for (let run = 0; run < Number(values.runs); run++) {
  const seed = Number(values.seed) + run;
  runs.push(
    runCases(seed, requests, topics[seed % topics.length], names.length > 0 ? names : Object.keys(CASES)),
  );
  console.error(JSON.stringify(runs.at(-1)));
}

for (const one of Object.keys(runs[0].outcomes)) {
  const outcomes = runs.map((run) => run.outcomes[one]);
  const figures = Object.keys(outcomes[0]).map((key) => {
    const all = outcomes.flatMap((outcome) => outcome[key] ?? []);
    return typeof all[0] === 'number'
      ? `median ${key} ${median(all)}`
      : `${key} in ${all.filter(Boolean).length} of ${runs.length}`;
  });
  console.log(`${one}: ${figures.join(', ')}`);
}
const kept = runs.flatMap((run) => run.kept);
console.log(
  `Sessions that kept their subject, in ${kept.length} rediscoveries: ${mean(kept).toFixed(3)} on average, and at least ${min(kept).toFixed(3)}`,
);
