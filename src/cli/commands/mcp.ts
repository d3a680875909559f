import { once } from 'node:events';
import { resolve } from 'node:path';
import { Readable } from 'node:stream';
import { bulkhead } from 'cockatiel';
import { Command } from 'commander';
import { mcpSdk, mcpServer } from '../../http/mcp.js';
import { allQuestions } from '../../queries/question.js';
import { withSources } from '../ask.js';
import { aborted, invocation, stopSignal, withExistingStore } from '../invocation.js';
import { standardInput } from '../stdin.js';

export const mcpCommand = new Command('mcp').action(async () => {
  const call = invocation();
  await mcpSdk();
  const { serveStdio, StdioServerTransport } = await import('@modelcontextprotocol/server/stdio');
  const questions = await allQuestions();
  // The store is open only during a call, so that the service can start while an agent is connected.
  const oneAtATime = bulkhead(1, Infinity);
  const answer: Parameters<typeof mcpServer>[1] = (work, cancelled) =>
    oneAtATime.execute(async () => {
      const text = await withExistingStore(call, (store) =>
        withSources(call, store.forClients(cancelled), work),
      );
      if (text !== undefined) return text;
      throw new Error(
        `There is no store in ${resolve(call.settings.DATA_DIR)}. Set DATA_DIR or CLICKHOUSE_URL for this server.`,
      );
    });

  const input = Readable.from(standardInput(), { objectMode: false });
  const server = serveStdio(() => mcpServer(questions, answer), {
    transport: new StdioServerTransport(input),
  });
  await Promise.race([once(input, 'end'), aborted(stopSignal())]);
  // The engine must be idle when the process exits.
  await oneAtATime.execute(() => server.close());
});
