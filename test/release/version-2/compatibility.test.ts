import avro from 'avsc';
import { describe, expect, it, onTestFinished } from 'vitest';
import { z } from 'zod';
import { avroSchemaOf, RECORD_SCHEMAS } from '../../../src/contract/schemas.js';
import { Watcher } from '../../../src/pipeline/alerts/watcher.js';
import { refreshWeeks, weekStates } from '../../../src/pipeline/figures/refresh.js';
import { createLog } from '../../../src/platform/runtime/log.js';
import { migrate } from '../../../src/platform/store/migrations.js';
import { Store } from '../../../src/platform/store/store.js';
import { fixture, releasedDataDir } from '../fixtures.js';
import { observeViews } from '../observe.js';
import { observeIds, VIEWS } from './inputs.js';

it("default event ids, and an LLM judge's prompt with evidence, are those of version 2", async () => {
  const { events, ids } = fixture('ids.json', 2);
  expect(await observeIds(events)).toEqual(ids);
});

it('the store of version 2 gives the same rows in every public view', async () => {
  const store = new Store(
    { dataDir: releasedDataDir(2), database: 'afterthought' },
    { serve: false, log: createLog('silent') },
  );
  onTestFinished(() => store.close());
  await migrate(store);
  await refreshWeeks(store, await weekStates(store), []);
  await new Watcher(store, '').check();

  const released = fixture('views.json.gz', 2);
  const columnsOf = (view) => Object.keys(released[view][0]).map((column) => `\`${column}\``);
  const views = await observeViews((query) => store.rows(query), columnsOf, VIEWS);
  for (const view of VIEWS) expect(views[view], view).toEqual(released[view]);
});

describe.each(Object.entries(fixture('records.json', 2)))('a record of type %s', (name, records) => {
  it('that version 2 wrote is read, and version 2 reads it with the present fields', () => {
    const released = z.fromJSONSchema(fixture(`schemas/${name}.schema.json`, 2));
    expect(records).not.toEqual([]);
    for (const record of records) {
      const present = RECORD_SCHEMAS[name].parse(record);
      expect(present).toMatchObject(record);
      expect(released.parse(present)).toMatchObject(record);
    }
  });

  it("has an Avro schema that reads version 2's, and is read by it", () => {
    const [released, present] = [fixture(`schemas/${name}.avsc`, 2), avroSchemaOf(name)].map((schema) =>
      avro.Type.forSchema(schema),
    );
    expect(() => present.createResolver(released)).not.toThrow();
    expect(() => released.createResolver(present)).not.toThrow();
  });
});
