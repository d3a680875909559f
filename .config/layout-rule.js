import { readFileSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';

const SOURCE = join(dirname(import.meta.dirname), 'src');

const { dependencies } = JSON.parse(readFileSync(join(SOURCE, '../package.json'), 'utf8'));
/** It is left out of the package, so it alone may use development dependencies. */
const FITTING_SCRIPT = join(SOURCE, 'judges/builtin/fit');

const DOMAIN = [
  'events',
  'files',
  'judges',
  'reflection',
  'metrics',
  'learning',
  'client',
  'kafka',
  'store',
  'runtime',
];

/** What each part of src/ may import besides itself. A part that is not listed may import nothing. */
const MAY_IMPORT = {
  events: [],
  runtime: [],
  settings: ['events'],
  files: ['events'],
  judges: ['events', 'runtime'],
  reflection: ['events', 'judges'],
  kafka: ['runtime'],
  store: ['events', 'runtime'],
  metrics: ['events', 'store'],
  learning: ['events', 'judges', 'metrics', 'store', 'runtime'],
  client: ['events', 'kafka', 'runtime'],
  local: ['events', 'kafka', 'runtime'],
  http: ['runtime', 'events', 'metrics', 'store', 'learning'],
  roles: [...DOMAIN, 'settings', 'http'],
  service: [...DOMAIN, 'settings', 'roles'],
  cli: [...DOMAIN, 'settings', 'roles', 'service', 'local'],
  index: ['events', 'client'],
};

/** Libraries whose traps are handled in one part, which is therefore their only importer. */
const OWNER = {
  kafkajs: 'kafka',
  '@kafkajs/confluent-schema-registry': 'kafka',
  '@clickhouse/client': 'store',
  chdb: 'store',
  openai: 'judges',
};

const partOf = (path) =>
  relative(SOURCE, path)
    .split(sep)[0]
    .replace(/\.[jt]s$/, '');

export const layout = {
  meta: { type: 'problem', schema: [] },
  create(context) {
    const part = partOf(context.filename);
    const check = ({ source }) => {
      const name = source?.value;
      if (typeof name !== 'string') return;
      if (name.startsWith('.')) {
        const target = partOf(join(dirname(context.filename), name));
        if (target !== part && !MAY_IMPORT[part]?.includes(target)) {
          context.report({ node: source, message: `${part} may not import ${target}.` });
        }
        return;
      }
      if (name.startsWith('node:')) return;
      const [library] = /^(@[^/]+\/)?[^/]+/.exec(name);
      if (!(library in dependencies) && !context.filename.startsWith(FITTING_SCRIPT)) {
        context.report({ node: source, message: `${library} is not installed for users.` });
      } else if ((OWNER[library] ?? part) !== part) {
        context.report({ node: source, message: `Only ${OWNER[library]} may import ${library}.` });
      }
    };
    return {
      ImportDeclaration: check,
      ImportExpression: check,
      ExportAllDeclaration: check,
      ExportNamedDeclaration: check,
    };
  },
};
