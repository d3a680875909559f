// What is measured, in a process of its own: the built service or a baseline. It answers questions over IPC.
import { Buffer } from 'node:buffer';
import { Agent, request } from 'node:http';
import process from 'node:process';
import { setTimeout as sleep } from 'node:timers/promises';
import kafkajs from 'kafkajs';
import { storeOf } from '../../dist/app.js';
import { builtinJudge } from '../../dist/judges/built-in/judge.js';
import { FULL_DIALECT, requestBody } from '../../dist/judges/llm/dialect.js';
import { answerSchema, systemPrompt, userPrompt } from '../../dist/judges/llm/prompt.js';
import { DEFAULT_RUBRIC } from '../../dist/judges/llm/rubric.js';
import { createLog } from '../../dist/platform/runtime/log.js';
import { parseSettings } from '../../dist/platform/settings/settings.js';
import { migrate } from '../../dist/platform/store/migrations.js';
import { startService } from '../../dist/service.js';
import { topicNames } from '../../dist/topology.js';

const settings = parseSettings(process.env);
const log = createLog('error');
const store = storeOf(settings, { serve: false, log });
await migrate(store);

const fixed = await builtinJudge.judge({
  input_text: 'What is 2 + 2?',
  output_text: 'It is 4.',
  history: [],
  context: null,
});
const freeJudge = { id: 'bench/free/0', remote: false, judge: async () => fixed };
const topics = topicNames(settings);
const resultOf = (event) => ({
  ...event,
  ...fixed.verdict,
  type: 'reflection_completed',
  judge: 'baseline',
  reflected_at: new Date().toISOString(),
});

/** Stock kafkajs, with no guarantees. */
async function baseline(handlers) {
  const kafka = new kafkajs.Kafka({ brokers: settings.KAFKA_BROKERS, logLevel: kafkajs.logLevel.NOTHING });
  const producer = kafka.producer({ createPartitioner: kafkajs.Partitioners.DefaultPartitioner });
  const consumer = kafka.consumer({ groupId: settings.TOPIC_PREFIX });
  await Promise.all([producer.connect(), consumer.connect()]);
  await consumer.subscribe({ topic: topics.interactions, fromBeginning: true });
  let rows = [];
  async function emit(results) {
    for (let at = 0; at < results.length; at += 100) {
      const messages = results
        .slice(at, at + 100)
        .map((result) => ({ key: result.event_id, value: JSON.stringify(result) }));
      await producer.send({ topic: topics.reflections, messages });
    }
    rows.push(...results);
  }
  await consumer.run(handlers(emit));
  for (;;) {
    const batch = rows;
    rows = [];
    await Promise.all([sleep(500), batch.length > 0 && store.insert('reflection_rows', batch)]);
  }
}

/** Makes the call that the LLM judge makes, over node:http, and trusts the answer. */
function bareLlmJudge() {
  const agent = new Agent({ keepAlive: true, maxSockets: settings.JUDGE_CONCURRENCY });
  const question = {
    system: systemPrompt(DEFAULT_RUBRIC),
    schema: answerSchema(DEFAULT_RUBRIC),
    maxTokens: settings.JUDGE_MAX_TOKENS,
    logprobs: true,
  };
  const template = requestBody(settings.JUDGE_MODEL, question, FULL_DIALECT);
  const post = (body) =>
    new Promise((resolve, reject) => {
      const options = { method: 'POST', agent, headers: { 'content-type': 'application/json' } };
      request(`${settings.JUDGE_URL}/chat/completions`, options, (response) => {
        const chunks = [];
        response.on('data', (chunk) => chunks.push(chunk));
        response.on('end', () => resolve(JSON.parse(Buffer.concat(chunks))));
      })
        .on('error', reject)
        .end(JSON.stringify(body));
    });
  return async (event) => {
    const { text } = userPrompt({ history: [], ...event }, settings.JUDGE_MAX_INPUT_CHARS);
    const { choices } = await post({
      ...template,
      messages: [template.messages[0], { role: 'user', content: text }],
    });
    const { helpfulness, clarity, self_assessment, tone_feedback } = JSON.parse(choices[0].message.content);
    return Object.assign(resultOf(event), { helpfulness, clarity, self_assessment, tone_feedback });
  };
}

const SUBJECTS = {
  service: () => startService(settings, { log }),
  free: () => startService(settings, { log, judge: freeJudge }),
  bare: () =>
    void baseline((emit) => ({
      eachBatch: ({ batch }) => emit(batch.messages.map(({ value }) => resultOf(JSON.parse(value)))),
    })),
  bareLlm() {
    const judge = bareLlmJudge();
    void baseline((emit) => ({
      partitionsConsumedConcurrently: 3,
      eachBatch: async ({ batch }) =>
        emit(await Promise.all(batch.messages.map(({ value }) => judge(JSON.parse(value))))),
    }));
  },
  eachMessage: () =>
    void baseline((emit) => ({
      partitionsConsumedConcurrently: 12,
      async eachMessage({ message }) {
        await (
          await globalThis.fetch(`${settings.JUDGE_URL}/chat/completions`, {
            method: 'POST',
            body: message.value,
          })
        ).json();
        await emit([resultOf(JSON.parse(message.value))]);
      },
    })),
};
await SUBJECTS[process.argv[2]]();

process.on('message', async (question) => {
  const [{ rows }] =
    question === 'rows' ? await store.rows('SELECT count() AS rows FROM reflection_rows') : [{}];
  const [work] =
    question === 'work'
      ? await store.rows(
          'SELECT (SELECT count() FROM sessions) AS verdicts, (SELECT count() FROM session_subjects FINAL) AS subjects',
        )
      : [];
  const { user, system } = process.cpuUsage();
  process.send({
    ...work,
    rows,
    seconds: process.uptime(),
    cpuSeconds: (user + system) / 1e6,
    peakMegabytes: process.resourceUsage().maxRSS / 1024,
  });
});
process.on('disconnect', () => process.exit());
process.send({});
