import { LocalModel } from '../../src/platform/embedding/local-model.js';
import { localEmbedder } from '../../src/pipeline/learning/embedder.js';
import { SubjectFinder } from '../../src/pipeline/subjects/finder.js';
import { parseSettings } from '../../src/platform/settings/settings.js';
import { Calendar } from '../../src/contract/week.js';
import subjects from '../../src/queries/questions/subjects.js';
import { generator } from '../../tools/simulate/traffic.js';
import { testContext } from './llm-judge.js';
import { DAY_MS, days, START, watched } from './sessions.js';

export const settings = parseSettings({});

export function realModel(context = testContext()) {
  return localEmbedder(
    new LocalModel({ name: settings.LOCAL_EMBEDDING_MODEL, hub: settings.HF_ENDPOINT }, context),
  );
}

/** Each wording is combined with each thing, which gives a topic some thirty requests. */
const TOPICS = {
  refund: [
    [
      'I want a refund for my %',
      'When will the refund for my % arrive?',
      'Can I get my money back for the %?',
      'My refund for the % is missing',
      'Please refund the % that I returned',
      'How do refunds work for a %?',
    ],
    ['purchase', 'subscription', 'payment', 'booking', 'item'],
  ],
  password: [
    [
      'I forgot the password for my %',
      'How do I reset my % password?',
      'I cannot log in to my %',
      'The password of my % is not accepted',
      'I am locked out of my %',
      'Change the password on my %',
    ],
    ['account', 'profile', 'login', 'mailbox', 'portal'],
  ],
  delivery: [
    [
      'Where is my %? The delivery is late',
      'The courier lost my %',
      'How long does delivery of a % take?',
      'Track the delivery of my %',
      'My % was delivered to the wrong address',
      'Can the % be delivered on Saturday?',
    ],
    ['parcel', 'package', 'shipment', 'box', 'letter'],
  ],
  battery: [
    [
      'The battery of my % drains quickly',
      'My % does not charge',
      'How do I replace the battery in my %?',
      'The % battery gets hot',
      'Which charger suits my %?',
      'My % shuts off at half battery',
    ],
    ['laptop', 'phone', 'tablet', 'camera', 'watch'],
  ],
  recipe: [
    [
      'Give me a recipe for %',
      'How long do I bake %?',
      'Is there a vegan recipe for %?',
      'Which spices go in %?',
      'How do I cook % for six?',
      'A quick recipe for % please',
    ],
    ['lasagne', 'bread', 'curry', 'apple pie', 'risotto'],
  ],
};
const USUAL = { refund: 0.15, password: 0.35, delivery: 0.35, battery: 0.15 };
const [BASE] = days(0, 1);

/** 96 sessions a day, whose `task_id` is their topic. `changes` is told the topic, and may give a `drop`. */
export function asking(from, until, { shares = USUAL, changes = () => ({}), start = START } = {}) {
  const { uniform, pick, normal } = generator(from);
  const any = (items) => items[Math.floor(uniform() * items.length)];
  return Array.from({ length: (until - from) * 96 }, (_, at) => {
    const [n, topic] = [from * 96 + at, pick(shares)];
    const [wordings, things] = TOPICS[topic];
    const { drop = 0, ...changed } = changes(topic, n);
    return {
      ...BASE,
      event_id: `e${n}`,
      session_id: `s${n}`,
      user_id: `u${n % 200}`,
      task_id: topic,
      occurred_at: new Date(start + (n * DAY_MS) / 96).toISOString(),
      input_text: any(wordings).replace('%', any(things)),
      helpfulness: 0.75 + 0.05 * normal() - drop,
      clarity: 0.75 + 0.05 * normal(),
      tags: { language: uniform() < 0.3 ? 'de' : 'en' },
      ...changed,
    };
  });
}

/** A store whose `add` stores results, gives them subjects and figures, and returns all alerts. */
export async function withSubjects({ llm = undefined, embedder = undefined } = {}) {
  const [stored, context] = [await watched(), testContext()];
  const { store, record, alertsAfter } = stored;
  const newFinder = (changes = {}) =>
    new SubjectFinder({
      store,
      calendar: new Calendar('UTC'),
      embedder: embedder ?? realModel(context),
      llm,
      signal: context.signal,
      ...changes,
    });
  const finder = newFinder();
  return {
    ...stored,
    finder,
    newFinder,
    async add(...batches) {
      await record(batches.flat());
      await finder.catchUp();
      return alertsAfter();
    },
    ask: async (question, given = {}) => question.ask({ store, settings }, given),
    listed: async (given = {}) => (await subjects.ask({ store, settings }, given)).rows,
    subjectOf: async () =>
      Object.fromEntries(
        (await store.rows('SELECT * FROM reply_subjects')).map(({ event_id, subject }) => [
          event_id,
          subject,
        ]),
      ),
    /** The topics of each subject's replies. */
    topics: async () =>
      store.rows(`SELECT subject, any(name) AS name, arraySort(groupUniqArray(task_id)) AS topics FROM reply_subjects
        JOIN reflections USING (app, event_id) JOIN subjects USING (app, subject) WHERE subject != 'other' GROUP BY subject`),
  };
}
