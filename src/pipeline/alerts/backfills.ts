// A command that stores a judge's history does so in no particular order. Until it has finished, that judge's hours
// are incomplete, and are not checked.
import type { Store } from '../../platform/store/store.js';

const RENEW_MS = 30_000;
/** If the command is killed, the checks go on after this long. */
const EXPIRES_SECONDS = 120;

/** `withStore` lends the store, which the command need not hold all the time. */
export async function asBackfill<T>(
  withStore: (work: (store: Store) => Promise<void>) => Promise<unknown>,
  judge: string,
  work: () => Promise<T>,
): Promise<T> {
  const id = crypto.randomUUID();
  const announce = (seconds: number): Promise<unknown> =>
    withStore((store) =>
      store.run('INSERT INTO backfills SELECT {id:String}, {judge:String}, now() + {seconds:Int32}', {
        id,
        judge,
        seconds,
      }),
    );
  let announced = announce(EXPIRES_SECONDS);
  await announced;
  const timer = setInterval(() => {
    announced = announced.then(() => announce(EXPIRES_SECONDS)).catch(() => undefined);
  }, RENEW_MS);
  try {
    return await work();
  } finally {
    clearInterval(timer);
    await announced;
    await announce(-1);
  }
}

export async function judgesInBackfill(store: Store): Promise<string[]> {
  const rows = await store.rows<{ judge: string }>(
    'SELECT DISTINCT judge FROM backfills FINAL WHERE expires_at > now() ORDER BY judge',
  );
  return rows.map(({ judge }) => judge);
}
