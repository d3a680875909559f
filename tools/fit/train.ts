import { mean, standardDeviation } from 'simple-statistics';
import { Conversation } from '../../src/judges/built-in/conversation.js';
import { predict, type LinearModel } from '../../src/judges/built-in/model/linear.js';
import { formatStem, type Weights } from '../../src/judges/built-in/model/model.js';
import {
  formFeatures,
  presenceIn,
  type FormFeature,
  type Quality,
} from '../../src/judges/built-in/model/quality.js';
import {
  RARE,
  topicFeatures,
  type Rarities,
  type TopicFeature,
} from '../../src/judges/built-in/model/topic.js';
import { canSpell, type Stem } from '../../src/judges/built-in/text/stems.js';
import { TARGET, type RatedRow } from './rated-rows.js';
import { fitLogistic, fitRidge, fitSparseRidge } from './regression.js';

/** A stem must appear in this many conversations, which also keeps any one row's words out of the weights. */
const MIN_GROUPS = 10;
const OTHER_SOURCE_WEIGHT = 0.1;
const FORM_PENALTY = 500;
const WORDING_PENALTY = 4;
const TOPIC_PENALTY = 5;

export interface TrainingRow extends RatedRow {
  conversation: Conversation;
}

export function prepare(row: RatedRow): TrainingRow {
  return { ...row, conversation: new Conversation(row.exchange) };
}

export function train(rows: readonly TrainingRow[]): Weights {
  const rarities = countRarities(rows);
  const helpfulness = fitQuality(rows, 'helpfulness', rarities);
  const clarity = fitQuality(rows, 'clarity', rarities);
  const stems = [...rarities].map(([stem, rarity]) =>
    formatStem(stem, {
      rarity,
      helpfulness: helpfulness.wording.get(stem) ?? 0,
      clarity: clarity.wording.get(stem) ?? 0,
    }),
  );
  return {
    meanRating: { helpfulness: helpfulness.meanRating, clarity: clarity.meanRating },
    form: { helpfulness: helpfulness.form, clarity: clarity.form },
    topic: fitTopic(rows, rarities),
    stems: stems.sort().join(' '),
  };
}

function countRarities(rows: readonly TrainingRow[]): Rarities {
  const uses = new Map<Stem, { replies: number; groups: Set<string> }>();
  for (const { conversation, group } of rows) {
    for (const stem of conversation.reply.stems.keys()) {
      const use = uses.get(stem) ?? { replies: 0, groups: new Set() };
      uses.set(stem, { replies: use.replies + 1, groups: use.groups.add(group) });
    }
  }
  const common = [...uses].filter(([stem, { groups }]) => canSpell(stem) && groups.size >= MIN_GROUPS);
  return new Map(
    common.map(([stem, { replies }]) => [stem, Math.min(RARE, Math.log(rows.length / replies))]),
  );
}

/** Datasets have different raters, so each one's ratings are centred and scaled to the target's spread. */
function deviations(rows: readonly TrainingRow[], quality: Quality): { row: TrainingRow; target: number }[] {
  const ratingsOf = (source: string): number[] =>
    rows.flatMap((row) => (row.source === source ? (row.ratings[quality] ?? []) : []));
  const targetSpread = standardDeviation(ratingsOf(TARGET));
  return [...new Set(rows.map(({ source }) => source))].flatMap((source) => {
    const ratings = ratingsOf(source);
    if (ratings.length === 0) return [];
    const [centre, scale] = [mean(ratings), targetSpread / standardDeviation(ratings)];
    return rows.flatMap((row) => {
      const rating = row.ratings[quality];
      return row.source === source && rating !== undefined ? { row, target: (rating - centre) * scale } : [];
    });
  });
}

function fitQuality(
  rows: readonly TrainingRow[],
  quality: Quality,
  rarities: Rarities,
): { meanRating: number; form: LinearModel<FormFeature>; wording: Map<Stem, number> } {
  const examples = deviations(rows, quality).map(({ row: { conversation, source }, target }) => ({
    features: formFeatures(conversation, rarities),
    present: [...conversation.reply.stems.keys()].filter((stem) => rarities.has(stem)),
    presence: presenceIn(conversation.reply),
    target,
    weight: source === TARGET ? 1 : OTHER_SOURCE_WEIGHT,
  }));
  const form = fitRidge(examples, FORM_PENALTY);
  const unexplained = examples.map((example) => ({
    ...example,
    target: example.target - predict(form, example.features),
  }));
  const ratings = rows.flatMap((row) => (row.source === TARGET ? (row.ratings[quality] ?? []) : []));
  return {
    meanRating: Number(mean(ratings).toFixed(3)),
    form,
    wording: fitSparseRidge(unexplained, WORDING_PENALTY),
  };
}

/** Fits a classifier that tells a conversation's real reply from the reply of another conversation. */
function fitTopic(rows: readonly TrainingRow[], rarities: Rarities): LinearModel<TopicFeature> {
  const wellRated = rows.filter(({ ratings }) => (ratings.helpfulness ?? 0) >= 0.5);
  const examples = wellRated.flatMap(({ conversation, group }, at) => {
    const other = wellRated[(at + 97) % wellRated.length];
    if (!other || other.group === group) return [];
    const asked = conversation.hasBackground ? conversation.background : conversation.request;
    return [
      { features: topicFeatures(rarities, asked, conversation.reply), target: 1, weight: 1 },
      { features: topicFeatures(rarities, asked, other.conversation.reply), target: 0, weight: 1 },
    ];
  });
  return fitLogistic(examples, TOPIC_PENALTY);
}
