// Serves the dashboard's own files. The page loads nothing from anywhere else.
import { hash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { Hono, type Context } from 'hono';

const LIBRARIES = {
  marked: 'marked/lib/marked.esm.js',
  preact: 'preact/dist/preact.mjs',
  'preact/hooks': 'preact/hooks/dist/hooks.mjs',
  'preact/jsx-runtime': 'preact/jsx-runtime/dist/jsxRuntime.mjs',
  uplot: 'uplot/dist/uPlot.esm.js',
};

/** It lets the page's modules import the libraries by name, so no bundler is needed. */
const IMPORT_MAP = JSON.stringify({
  imports: Object.fromEntries(
    Object.keys(LIBRARIES).map((name) => [name, `./dashboard/libraries/${name}.js`]),
  ),
});
/** An import map must be inline, so the content security policy has to name it. */
export const IMPORT_MAP_HASH = `'sha256-${hash('sha256', IMPORT_MAP, 'base64')}'`;

const inPackage = (path: string): URL => new URL(`../../${path}`, import.meta.url);

function inLibrary(path: string): string {
  const [library = ''] = path.split('/');
  const manifest = createRequire(import.meta.url).resolve(`${library}/package.json`);
  return manifest.replace(/package\.json$/, '') + path.slice(library.length + 1);
}

async function send(context: Context, file: string | URL, type: string): Promise<Response> {
  const text = await readFile(file, 'utf8').catch(() => undefined);
  if (text === undefined) return context.notFound();
  return context.body(text, 200, {
    'content-type': `text/${type}; charset=utf-8`,
    'cache-control': 'no-cache',
  });
}

export function pageRoutes(): Hono {
  const routes = new Hono();
  for (const [name, path] of Object.entries(LIBRARIES))
    routes.get(`/dashboard/libraries/${name}.js`, (context) => send(context, inLibrary(path), 'javascript'));
  routes
    .get('/', async (context) => {
      const page = await readFile(inPackage('src/dashboard/index.html'), 'utf8');
      return context.html(
        page.replace('<!-- import map -->', `<script type="importmap">${IMPORT_MAP}</script>`),
      );
    })
    .get('/dashboard/libraries/uplot.css', (context) =>
      send(context, inLibrary('uplot/dist/uPlot.min.css'), 'css'),
    )
    .get('/dashboard/:file{[a-z-]+\\.css}', (context) =>
      send(context, inPackage(`src/dashboard/${context.req.param('file')}`), 'css'),
    )
    .get('/dashboard/:file{[a-z-]+\\.js}', (context) =>
      send(context, inPackage(`dist/dashboard/${context.req.param('file')}`), 'javascript'),
    );
  return routes;
}
