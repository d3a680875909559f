import { expect, it } from 'vitest';
import { events } from '../support/conversations.js';
import { deployment } from '../support/deployment.js';

it.runIf(['all', 'long'].includes(process.env.FAULTS))(
  'SIGTERM during a refresh that outlasts the shutdown ends the service with status 0',
  async () => {
    const site = await deployment();
    // This view makes each insert of figures run until it is cancelled.
    const created = await site.cli([
      'sql',
      '--write',
      `CREATE MATERIALIZED VIEW endless ENGINE = Null AS SELECT completed FROM daily_rows
       WHERE completed IN (SELECT sum(sipHash64(number)) FROM system.numbers)`,
    ]);
    expect(created).toMatchObject({ code: 0 });
    await site.send(events(2));
    const service = site.run();
    await site.recorded();
    await expect
      .poll(() => site.sql("SELECT 1 FROM system.processes WHERE query_kind = 'Insert' AND elapsed > 1"))
      .toHaveLength(1);
    expect((await service.stop()).code).toBe(0);
  },
);
