// A tiny assistant for `afterthought experiment`. It reads a case on standard input, and prints its reply.
// Usage: node assistant.js VERSION
import { argv, stdin, stdout } from 'node:process';
import { json } from 'node:stream/consumers';

const { documents, tags } = await json(stdin);
const article = documents[0]?.text.replace(/^.*\n/, '');
const reply =
  article ?? 'I cannot see your orders from here. The tracking link is in your confirmation email.';

// This is the fault: version 1.2 allows too few characters for German accounts.
const limit = argv[2] === '1.2' && tags.language === 'de' ? 120 : 2000;
stdout.write(reply.slice(0, limit));
