import { learningWith, remembering } from '../support/learning.js';
import { IRRELEVANT, RELEVANT } from './labelled.js';

export async function recallQuality(embedder) {
  const { remember, recalled } = await learningWith({ embedder });
  await remember(...Object.keys(RELEVANT).map((summary) => remembering(summary)));
  const queries = [
    ...Object.entries(RELEVANT).flatMap(([insight, some]) => some.map((query) => [query, insight])),
    ...IRRELEVANT.map((query) => [query]),
  ];
  const tally = { queries: queries.length, returned: 0, right: 0 };
  for (const [query, insight] of queries) {
    const summaries = await recalled(query, 'u1');
    tally.returned += summaries.length;
    tally.right += Number(summaries.includes(insight));
  }
  const quality = {
    ...tally,
    precision: tally.right / tally.returned,
    recall: tally.right / (queries.length - IRRELEVANT.length),
  };
  console.log(embedder.name, JSON.stringify(quality));
  return quality;
}
