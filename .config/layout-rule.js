import { readFileSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';

const SOURCE = join(dirname(import.meta.dirname), 'src');

const manifest = JSON.parse(readFileSync(join(SOURCE, '../package.json'), 'utf8'));
const dependencies = { ...manifest.dependencies, ...manifest.optionalDependencies };

/** The parts of src/, from the bottom up. A part may import only those before it, so there can be no cycle. */
const LAYERS = `
  contract topology
  platform/runtime platform/statistics platform/masking platform/settings platform/remote platform/embedding
  judges
  platform/store platform/kafka/driver platform/kafka/serde platform/kafka/group platform/kafka/exactly-once platform/local
  pipeline pipeline/ingest pipeline/figures pipeline/alerts pipeline/learning
  pipeline/subjects pipeline/sessions pipeline/feedback pipeline/erasure pipeline/record pipeline/reflect pipeline/experiments
  queries dashboard http client app service cli index
`
  .trim()
  .split(/\s+/);

/** These parts may not import what matches, although it lies below them. */
const BARRED = [
  [/^platform\//, /^judges/],
  // The logic of reflecting knows neither Kafka nor ClickHouse.
  [/^pipeline\/reflect\/reflect$/, /^platform\/(kafka|store)/],
];

/** Each of these libraries has traps that one folder handles, so only that folder may import it. */
const OWNER = {
  kafkajs: 'platform/kafka',
  '@kafkajs/confluent-schema-registry': 'platform/kafka',
  '@clickhouse/client': 'platform/store',
  chdb: 'platform/store',
  'onnxruntime-node': 'platform/embedding',
};

const moduleOf = (path) =>
  relative(SOURCE, path)
    .replaceAll(sep, '/')
    .replace(/\.(js|tsx?)$/, '');
const partOf = (module) => LAYERS.findLast((part) => `${module}/`.startsWith(`${part}/`));

export const layout = {
  meta: { type: 'problem', schema: [] },
  create(context) {
    const module = moduleOf(context.filename);
    const check = ({ source }) => {
      const name = source?.value;
      if (typeof name !== 'string' || name.startsWith('node:')) return;
      const report = (message) => context.report({ node: source, message });
      if (name.startsWith('.')) {
        const imported = moduleOf(join(dirname(context.filename), name));
        const [part, target] = [partOf(module), partOf(imported)];
        const isBarred = BARRED.some(([from, to]) => from.test(module) && to.test(imported));
        if (!part) report(`Add the folder of ${module} to LAYERS.`);
        else if (isBarred || LAYERS.indexOf(target) > LAYERS.indexOf(part))
          report(`${part} may not import ${target}.`);
        return;
      }
      const [library] = /^(@[^/]+\/)?[^/]+/.exec(name);
      if (!(library in dependencies)) report(`${library} is not installed for users.`);
      else if (!module.startsWith(OWNER[library] ?? ''))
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
