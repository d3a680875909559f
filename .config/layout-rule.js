import { readFileSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';

const SOURCE = join(dirname(import.meta.dirname), 'src');

const manifest = JSON.parse(readFileSync(join(SOURCE, '../package.json'), 'utf8'));
const dependencies = { ...manifest.dependencies, ...manifest.optionalDependencies };

const KAFKA = ['kafka/driver', 'kafka/serde', 'kafka/group', 'kafka/exactly-once'];
/** What any stage may use. */
const SHARED = ['contract', 'runtime', 'topology', 'settings', 'store', 'stage', ...KAFKA];
const STAGES = ['ingest', 'figures', 'alerts', 'feedback', 'learning', 'privacy', 'record', 'reflect'];
const PRIVACY_RULES = ['privacy/erased-users', 'privacy/erased-events', 'privacy/redact'];

/**
 * What each part of src/ may import besides itself. A part is a folder or a file, and a path belongs to the
 * longest part that matches it. A part may name only parts above it, so the imports cannot form a cycle.
 */
export const MAY_IMPORT = {
  contract: [],
  runtime: [],
  topology: [],
  settings: ['contract', 'topology'],
  remote: ['contract', 'runtime'],
  'kafka/driver': ['contract', 'runtime', 'remote'],
  'kafka/serde': ['runtime'],
  'kafka/group': ['runtime', 'kafka/driver'],
  'kafka/exactly-once': ['runtime', 'kafka/driver', 'kafka/group'],
  store: ['runtime'],
  judges: ['contract', 'runtime', 'remote'],
  stage: ['contract', 'runtime', 'topology', 'settings', 'store', ...KAFKA],

  ingest: SHARED,
  'privacy/erased-users': ['contract', 'store'],
  figures: [...SHARED, 'privacy/erased-users'],
  alerts: [...SHARED, 'remote', 'figures'],
  'privacy/erased-events': ['contract', 'store'],
  'privacy/secrets': [],
  'privacy/redact': ['privacy/secrets'],
  feedback: [...SHARED, 'ingest', 'figures', ...PRIVACY_RULES],
  learning: [
    ...SHARED,
    'remote',
    'judges',
    'ingest',
    'figures',
    'alerts',
    'feedback',
    'privacy/erased-users',
  ],
  privacy: [...SHARED, 'figures', 'feedback', 'learning', ...PRIVACY_RULES],
  record: [...SHARED, 'ingest', 'figures', 'feedback', 'privacy', ...PRIVACY_RULES],
  // The logic of reflecting knows neither Kafka nor ClickHouse.
  'reflect/selection': ['contract'],
  'reflect/reflect': ['contract', 'judges', 'privacy/redact', 'reflect/selection'],
  reflect: [...SHARED, 'judges', 'ingest', 'privacy/redact', 'reflect/selection', 'reflect/reflect'],

  http: [...SHARED, ...STAGES],
  client: [...SHARED, 'ingest'],
  local: ['contract', 'runtime', 'kafka/driver'],
  app: [...SHARED, 'remote', 'judges', 'learning', 'reflect/reflect'],
  service: [...SHARED, ...STAGES, 'judges', 'http', 'app'],
  cli: [
    ...SHARED,
    ...STAGES,
    ...PRIVACY_RULES,
    'reflect/selection',
    'reflect/reflect',
    'judges',
    'http',
    'local',
    'app',
    'service',
  ],
  index: ['contract', 'client'],
};

/** Each of these libraries has traps that one folder handles, so only that folder may import it. */
const OWNER = {
  kafkajs: 'kafka',
  '@kafkajs/confluent-schema-registry': 'kafka',
  '@clickhouse/client': 'store',
  chdb: 'store',
};

/** The entries of a table like MAY_IMPORT that could close a cycle. */
export function backwardEntries(table) {
  const parts = Object.keys(table);
  return parts.flatMap((part, at) =>
    table[part].filter((target) => !parts.slice(0, at).includes(target)).map((target) => [part, target]),
  );
}

for (const [part, target] of backwardEntries(MAY_IMPORT))
  throw new Error(`${part} may import only parts that are listed above it, and ${target} is not.`);

function partOf(path) {
  const [folder, child] = relative(SOURCE, path)
    .replace(/\.[jt]s$/, '')
    .split(sep);
  return `${folder}/${child}` in MAY_IMPORT ? `${folder}/${child}` : folder;
}

export const layout = {
  meta: { type: 'problem', schema: [] },
  create(context) {
    const part = partOf(context.filename);
    const check = ({ source }) => {
      const name = source?.value;
      if (typeof name !== 'string' || name.startsWith('node:')) return;
      const report = (message) => context.report({ node: source, message });
      if (name.startsWith('.')) {
        const target = partOf(join(dirname(context.filename), name));
        if (target !== part && !MAY_IMPORT[part]?.includes(target))
          report(`${part} may not import ${target}.`);
        return;
      }
      const [library] = /^(@[^/]+\/)?[^/]+/.exec(name);
      if (!(library in dependencies)) report(`${library} is not installed for users.`);
      else if (library in OWNER && OWNER[library] !== part.split('/')[0])
        report(`Only ${OWNER[library]} may import ${library}.`);
    };
    return {
      ImportDeclaration: check,
      ImportExpression: check,
      ExportAllDeclaration: check,
      ExportNamedDeclaration: check,
    };
  },
};
