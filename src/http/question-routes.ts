import { Hono, type Context } from 'hono';
import { HTTPException } from 'hono/http-exception';
import { z } from 'zod';
import { PACKAGE } from '../platform/runtime/package.js';
import cases from '../queries/cases.js';
import { allQuestions, type Question, type Sources } from '../queries/question.js';
import status from '../queries/questions/status.js';
import { inAddress } from './api.js';
import { mcpServer, mcpSdk } from './mcp.js';

const MAX_MCP_BYTES = 100_000;

/** Serves each question as a route and as an MCP tool. `sourcesFor` gets a signal that aborts when the client has gone. */
export async function questionRoutes(
  sourcesFor: (abandoned: AbortSignal) => Promise<Sources>,
): Promise<Hono> {
  const questions = await allQuestions();
  const ask = async (question: Question, context: Context, inPath = {}): ReturnType<Question['ask']> =>
    question.ask(await sourcesFor(context.req.raw.signal), {
      ...inAddress(context, question.input.shape),
      ...inPath,
    });

  const routes = new Hono();
  for (const question of questions)
    routes.get(`/api/${question.name}`, async (context) => context.json(await ask(question, context)));
  routes
    .get('/api/reflections/:event_id', async (context) => {
      const answer = await ask(status, context, context.req.param());
      if (answer.why_empty !== null && !Number(context.req.query('offset')))
        throw new HTTPException(404, { message: answer.why_empty });
      return context.json(answer);
    })
    .get('/dashboard/cases', async (context) => context.json(await ask(cases, context)))
    .get('/api/openapi.json', (context) => context.json(openApiOf(questions)))
    .all('/mcp', async (context) => {
      const { raw } = context.req;
      const server = (): ReturnType<typeof mcpServer> =>
        mcpServer(questions, async (work) => work(await sourcesFor(raw.signal)));
      return (await mcpSdk()).createMcpHandler(server, { maxRequestBodySize: MAX_MCP_BYTES }).fetch(raw);
    });
  return routes;
}

function openApiOf(questions: readonly Question[]): object {
  const json = (description: string, schema: z.ZodType): object => ({
    description,
    content: { 'application/json': { schema: z.toJSONSchema(schema) } },
  });
  const error = json('The message says what is wrong.', z.object({ error: z.string() }));
  const operationOf = ({ name, description, input, output }: Question): object => {
    const { properties = {}, required = [] } = z.toJSONSchema(input, { io: 'input' });
    const parameters = Object.entries(properties as Record<string, z.core.JSONSchema.BaseSchema>).map(
      ([key, { description, ...schema }]) => ({
        name: key,
        in: 'query',
        description,
        required: required.includes(key),
        schema,
      }),
    );
    return {
      operationId: name,
      description,
      parameters,
      responses: { 200: json('One page of rows.', output), default: error },
    };
  };
  return {
    openapi: '3.1.0',
    info: { title: 'Afterthought', description: PACKAGE.description, version: PACKAGE.version },
    // It is relative to this document, so it also holds behind a proxy.
    servers: [{ url: '..' }],
    paths: Object.fromEntries(
      questions.map((question) => [`/api/${question.name}`, { get: operationOf(question) }]),
    ),
    components: {
      securitySchemes: { token: { type: 'http', scheme: 'bearer', description: 'API_TOKEN, if it is set.' } },
    },
    security: [{ token: [] }, {}],
  };
}
