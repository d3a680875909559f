#!/usr/bin/env bash
# Installs the package in an empty folder, from a tarball and from a git URL of the last commit.
# Each time the demo must run and serve its page, subjects must be found, and the public API must import with its types.
# A producer's install, without the optional packages, must be small and must send an event.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

check() {
  cd "$(mktemp -d "$work/app-XXXX")"
  echo '{ "type": "module" }' >package.json
  npm install --loglevel=error "$1" typescript@5.9 @types/node@20
  PORT=0 node_modules/.bin/afterthought demo --once | tee table
  grep -q closed table
  seq 300 | sed 's/.*/{"event_id": "&", "input_text": "Where is my parcel?", "output_text": "It comes today."}/' |
    node_modules/.bin/afterthought reflect - >/dev/null
  node_modules/.bin/afterthought subjects | tee subjects
  grep -q parcel subjects
  test -f node_modules/afterthought/src/dashboard/index.html -a -f node_modules/afterthought/dist/dashboard/page.js
  cat >app.ts <<'TS'
import { createProducer, type Result } from 'afterthought';
const producer = createProducer({ brokers: ['127.0.0.1:9092'] });
const kind: Result['type'] = 'reflection_completed';
// @ts-expect-error An interaction needs its reply.
export const incomplete = (): string => producer.reflectOn({ input_text: kind });
await producer.close();
TS
  node_modules/.bin/tsc --strict --module nodenext --target es2022 app.ts
  node app.js
  echo "Installed and ran: $1"
}

check_small() {
  cd "$(mktemp -d "$work/producer-XXXX")"
  echo '{ "type": "module" }' >package.json
  npm install --loglevel=error --omit=optional "$1"
  megabytes=$(du -sm node_modules | cut -f1)
  test "$megabytes" -lt 60
  cat >app.js <<'JS'
import { createProducer } from 'afterthought';
const producer = createProducer();
producer.reflectOn({ input_text: 'Hi', output_text: 'Hello.' });
await producer.close(60_000);
process.exit(producer.stats().sent === 1 ? 0 : 1);
JS
  node_modules/.bin/afterthought weekly 2>error && exit 1
  grep -q 'without --omit=optional' error
  export DATA_DIR="$work/kafka"
  trap 'node "$root/dist/cli/main.js" local down; rm -rf "$work"' EXIT
  brokers=$(node "$root/dist/cli/main.js" local up | grep -o '127.0.0.1:[0-9]*' | head -1)
  KAFKA_BROKERS=$brokers node_modules/.bin/afterthought publish - <<<'{"input_text": "Hi", "output_text": "Hello."}'
  KAFKA_BROKERS=$brokers node app.js
  echo "Installed for a producer in $megabytes MB: $1"
}

(cd "$root" && npm pack --loglevel=error --pack-destination "$work" >/dev/null)
check "$work"/afterthought-*.tgz
check "git+file://$root"

check_small "$work"/afterthought-*.tgz
