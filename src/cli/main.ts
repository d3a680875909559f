#!/usr/bin/env node
import { codeOf } from '../platform/runtime/errors.js';
import { runProgram } from './program.js';
import { detachStdin } from './stdin.js';

// A reader such as `head` may close the pipe early. The command keeps running, and its output is dropped.
process.stdout.on('error', (error) => {
  if (codeOf(error) !== 'EPIPE') throw error;
});

await runProgram(process.argv.slice(2), (command) => {
  const readsKeys = command.name() === 'review' && !command.opts().json && !command.opts().next;
  detachStdin(readsKeys || command.name() === 'mcp' || command.args.includes('-'));
});
// A Kafka client that is still retrying would keep the process alive.
await Promise.all(
  [process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write('', done))),
);
process.exit();
