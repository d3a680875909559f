import { Command } from 'commander';
import { clusterOf, storeOf } from '../../app.js';
import { Readiness, type Check } from '../../http/readiness.js';
import { savedAddress } from '../../http/stage.js';
import { describeLosses } from '../../pipeline/record/losses.js';
import type { Settings } from '../../platform/settings/settings.js';
import { repairDamage } from '../../platform/store/damage.js';
import { pendingMigrations } from '../../platform/store/migrations.js';
import type { Store } from '../../platform/store/store.js';
import { groupsWithLag } from '../../topology.js';
import { invocation, JSON_OPTION, type Invocation, type JsonOption } from '../invocation.js';
import { print, printJson, say, table } from '../terminal.js';

export const healthCommand = new Command('health')
  .option(...JSON_OPTION)
  .action(async ({ json }: JsonOption) => {
    const call = invocation();
    const checks = (await askService(call.settings)) ?? (await checkFromHere(call));
    const rows = checks.map(({ name, ok, notice, detail }) => [
      name,
      notice ? 'notice' : ok ? 'ok' : 'FAILING',
      detail,
    ]);
    await (json ? printJson(checks) : print(table(['check', 'state', 'detail'], rows)));
    if (!checks.every(({ ok }) => ok)) process.exitCode = 1;
  });

async function askService(settings: Settings): Promise<Check[] | undefined> {
  const host = ['0.0.0.0', '::'].includes(settings.HOST) ? '127.0.0.1' : settings.HOST;
  const url = settings.PORT
    ? `http://${host.includes(':') ? `[${host}]` : host}:${settings.PORT}`
    : savedAddress(settings);
  if (url === undefined) return undefined;
  try {
    const headers = settings.API_TOKEN ? { authorization: `Bearer ${settings.API_TOKEN}` } : undefined;
    const response = await fetch(`${url}/readyz`, { headers, signal: AbortSignal.timeout(10_000) });
    return ((await response.json()) as { checks?: Check[] }).checks;
  } catch {
    return undefined;
  }
}

async function checkFromHere({ settings, log }: Invocation): Promise<Check[]> {
  say('No service answers here, so the checks run from this command. They do not cover the judge.');
  const cluster = settings.KAFKA_BROKERS && (await clusterOf(settings, log));
  const store = storeOf(settings, { serve: false, log });
  const checks = await new Readiness({
    settings,
    cluster,
    groups: groupsWithLag(settings),
    pingStore: () => store.ping(),
  }).check();
  const losses = checks.some(({ name, ok }) => name === 'clickhouse' && ok) ? await lossesOf(store) : [];
  await Promise.all([cluster?.close(), store.close()]);
  return [...checks, ...losses];
}

async function lossesOf(store: Store): Promise<Check[]> {
  // This command migrates nothing, and a store that is new or from an earlier release has no record of losses.
  if ((await pendingMigrations(store).catch(() => undefined))?.length !== 0) return [];
  await repairDamage(store);
  return [...(await describeLosses(store))].map(([name, detail]) => ({
    name,
    detail,
    ok: true,
    notice: true,
  }));
}
