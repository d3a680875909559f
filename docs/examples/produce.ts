import { awaitResult, createProducer } from 'afterthought';

const afterthought = createProducer({
  onDrop: ({ event_id, reason }) => console.error(`Dropped ${event_id}: ${reason}`),
});

// In a request handler. It returns at once, whatever state Kafka is in.
const id = afterthought.reflectOn({
  user_id: 'user-1',
  input_text: 'What is the capital of Norway?',
  output_text: 'The capital of Norway is Oslo.',
});
console.log('Answered the user');

// At shutdown.
await afterthought.close();

// In a test or a script.
if (afterthought.stats().sent > 0) console.log((await awaitResult(id))?.type);
