// Answers each line of standard input in a session of its own: recall, reply, publish.
import { randomUUID } from 'node:crypto';
import { createInterface } from 'node:readline';
import { createProducer, tryRecall } from 'afterthought';

const afterthought = createProducer();
const { MODEL_URL, MODEL = 'llama3.1' } = process.env;

/** Any OpenAI-compatible server. Without MODEL_URL, a fixed reply stands in for the model. */
async function askModel(system: string, question: string): Promise<string> {
  if (!MODEL_URL) return `Thank you for asking "${question}" We will look into it today.`;
  const messages = [
    { role: 'system', content: system },
    { role: 'user', content: question },
  ];
  const response = await fetch(`${MODEL_URL}/chat/completions`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ model: MODEL, messages }),
  });
  return (await response.json()).choices[0].message.content;
}

for await (const question of createInterface({ input: process.stdin })) {
  const [app, user, session] = ['shop', 'user-1', randomUUID()];
  const { prompt, lessons } = await tryRecall(question, { app, user, session });
  const reply = await askModel(`You help the customers of a shop.\n${prompt}`, question);
  afterthought.reflectOn({
    app,
    user_id: user,
    session_id: session,
    input_text: question,
    output_text: reply,
    lessons,
  });
  console.log(reply);
}
await afterthought.close();
