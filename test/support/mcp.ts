import { join } from 'node:path';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { afterAll } from 'vitest';
import { ROOT } from './cli.js';
import { scratchFolder } from './scratch.js';

const clients = [];
afterAll(() => Promise.all(clients.map((client) => client.close())));

/** The SDK's own client. `call` gives a tool's answer with its `size`, or `{ error }`. */
async function connect(transport) {
  const client = new Client({ name: 'test', version: '1' });
  await client.connect(transport);
  clients.push(client);
  async function call(name, given = {}) {
    const { isError, content } = await client.callTool({ name, arguments: given });
    const [{ text }] = content;
    return isError ? { error: text } : { ...JSON.parse(text), size: text.length };
  }
  return { client, call };
}

export const mcpOverHttp = (url, headers = {}) =>
  connect(new StreamableHTTPClientTransport(new URL(`${url}/mcp`), { requestInit: { headers } }));

export const mcpOverStdio = (env) =>
  connect(
    new StdioClientTransport({
      command: process.execPath,
      args: [join(ROOT, 'dist/cli/main.js'), 'mcp'],
      env,
      cwd: scratchFolder(),
    }),
  );
