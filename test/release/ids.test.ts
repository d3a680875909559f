import { describe, expect, it } from 'vitest';
import { fixture } from './fixtures.js';
import { observeAlertIds, observeIds } from './observe.js';

describe('as in the release', () => {
  it("an LLM judge's id and prompt, default event ids and reflection ids are unchanged", async () => {
    expect(await observeIds()).toEqual(fixture('ids.json').judges);
  });

  it('the same traffic raises alerts with the same ids', async () => {
    expect(await observeAlertIds()).toEqual(fixture('ids.json').alerts);
  });
});
