// A tiny assistant for `afterthought experiment`. It reads a case on standard input, and prints its reply.
// Usage: node assistant.js VERSION
import { json } from 'node:stream/consumers';

const { documents, tags } = await json(process.stdin);
const article = documents[0]?.text.replace(/^.*\n/, '');
const reply =
  article ?? 'I cannot see your orders from here. The tracking link is in your confirmation email.';

// This is the fault: version 1.2 allows too few characters for German accounts.
const limit = process.argv[2] === '1.2' && tags.language === 'de' ? 120 : 2000;
console.log(reply.slice(0, limit));
