import { Command } from 'commander';
import { readAlerts, type StoredAlert } from '../../pipeline/alerts/alerts.js';
import { describeNotWatched, describeTagNotWatched } from '../../pipeline/alerts/not-watched.js';
import { Watcher } from '../../pipeline/alerts/watcher.js';
import { recentlyLeftOut } from '../../pipeline/figures/dimensions.js';
import { dashboardUrl } from '../../platform/settings/settings.js';
import { invocation, JSON_OPTION, withStore, type JsonOption } from '../invocation.js';
import { print, printable, printJson } from '../terminal.js';

export const alertsCommand = new Command('alerts')
  .option('--app <app>', 'show only this app')
  .option(...JSON_OPTION)
  .action(async ({ app, json }: JsonOption & { app?: string }) => {
    const call = invocation();
    await withStore(call, async (store) => {
      const ofApp = <Row extends { app: string }>(rows: Row[]): Row[] =>
        rows.filter((row) => app === undefined || row.app === app);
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
        'Not watched': [...series.map(describeNotWatched), ...tags.map(describeTagNotWatched)],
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
