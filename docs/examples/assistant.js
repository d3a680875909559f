// A tiny assistant for `afterthought experiment`. It reads a case on standard input, and prints its reply.
// Usage: node assistant.js [--skip-retired]
import { argv, stdin, stdout } from 'node:process';
import { json } from 'node:stream/consumers';

const REFUNDS = {
  id: 'kb/refunds',
  text: 'Your refund leaves us within two working days of the return reaching our warehouse. Your bank then needs another three to five days to show it.',
};

// The recorded documents stand in for a search. The fix is to pass over a retired article, and take the current one.
const {
  documents: [found],
} = await json(stdin);
const isRetired = found?.text.includes('has been retired');
const article = isRetired && argv.includes('--skip-retired') ? REFUNDS : found;

const hasAnswer = article && !article.text.includes('has been retired');
const output_text = hasAnswer ? article.text : "I'm sorry, but I can't help with that request.";
stdout.write(JSON.stringify({ output_text, documents: article ? [article] : [] }));
