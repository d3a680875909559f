import { Command } from 'commander';
import { readAlerts, type StoredAlert } from '../../alerts/alerts.js';
import { describeNotWatched } from '../../alerts/not-watched.js';
import { Watcher } from '../../alerts/watcher.js';
import { addDays } from '../../contract/week.js';
import { leftOutTags } from '../../figures/dimensions.js';
import { dashboardUrl } from '../../settings/settings.js';
import type { Store } from '../../store/store.js';
import { invocation, JSON_OPTION, withStore, type JsonOption } from '../invocation.js';
import { print, printable, printJson } from '../terminal.js';

export const alertsCommand = new Command('alerts')
  .description('list the open alerts, the recovered ones, and what is not watched')
  .option('--app <app>', 'show only this app')
  .option(...JSON_OPTION)
  .action(async ({ app, json }: JsonOption & { app?: string }) => {
    const call = invocation();
    await withStore(call, async (store) => {
      const ofApp = <Row extends { app: string | null }>(rows: Row[]): Row[] =>
        rows.filter((row) => app === undefined || (row.app ?? app) === app);
      const alerts = ofApp(await readAlerts(store));
      const series = ofApp(await new Watcher(store, dashboardUrl(call.settings)).notWatched());
      const tags = ofApp(await recentlyLeftOut(store));
      if (json) {
        return printJson([
          ...alerts.map((alert) => ({ state: alert.recovered_at === null ? 'open' : 'recovered', ...alert })),
          ...[...series, ...tags].map((row) => ({ state: 'not_watched', ...row })),
        ]);
      }
      const sections = {
        Open: alerts.filter(({ recovered_at }) => recovered_at === null).flatMap(linesOf),
        Recovered: alerts.filter(({ recovered_at }) => recovered_at !== null).flatMap(linesOf),
        'Not watched': [
          ...series.map(describeNotWatched),
          ...tags.map(({ app, tag, reason }) => `The tag ${tag} in ${app} is not watched. ${reason}`),
        ],
      };
      const blocks = Object.entries(sections).map(([title, lines]) =>
        [title, ...(lines.length > 0 ? lines : ['None.']).map((line) => `  ${printable(line)}`)].join('\n'),
      );
      await print(blocks.join('\n\n'));
    });
  });

function linesOf({ text, alert_id, url, recovered_at }: StoredAlert): string[] {
  const recovery =
    recovered_at === null ? '' : ` It recovered at ${recovered_at.slice(0, 16).replace('T', ' ')} UTC.`;
  return [text + recovery, `  afterthought compare --alert ${alert_id}`, ...(url ? [`  ${url}`] : [])];
}

/** The tags that were left out in the latest two weeks with figures. */
async function recentlyLeftOut(store: Store): Promise<{ app: string; tag: string; reason: string }[]> {
  const { latest } = await store.row<{ latest: string }>(
    "SELECT greatest(max(week_start), toDate('2000-01-08')) AS latest FROM weekly_metrics WHERE week_start <= today() + 1",
  );
  const tags = await leftOutTags(store, { since: addDays(latest, -7) });
  return tags.map((row) => ({ ...row, reason: 'It has more than 100 values in a week.' }));
}
