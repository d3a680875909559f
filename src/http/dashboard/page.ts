import { drawTrends } from './charts.js';
import { byId, load, type Child } from './dom.js';
import { alertList, insightList, pipelineView, worstList } from './lists.js';
import type { Overview } from './responses.js';

const FILTERS = ['app', 'model', 'judge', 'period', 'concern', 'alert'];
const form = byId('filters') as HTMLFormElement;
const select = (name: string): HTMLSelectElement => form.elements.namedItem(name) as HTMLSelectElement;

/** The URL is the page's only state. */
function chosen(): URLSearchParams {
  return new URLSearchParams(
    [...new URLSearchParams(location.search)].filter(([name, value]) => value && FILTERS.includes(name)),
  );
}

function show(overview: Overview, filters: URLSearchParams): Child[] {
  for (const name of ['app', 'model', 'judge'] as const) {
    const value = filters.get(name) ?? (name === 'model' ? '' : (overview[name] ?? ''));
    const values = new Set([...(name === 'judge' ? [] : ['']), ...overview.choices[name], value]);
    select(name).replaceChildren(
      ...[...values].map((one) => new Option(one || 'All', one, false, one === value)),
    );
  }
  select('period').value = filters.get('period') ?? 'day';
  byId('content').hidden = overview.judge === undefined;
  if (overview.judge === undefined)
    return [
      'Nothing has been judged yet. Send interactions to the input topic, or run "afterthought publish FILE", and reload.',
    ];

  byId('alerts').replaceChildren(...alertList(overview));
  drawTrends(overview.trend, overview.alerts);
  byId('worst').replaceChildren(...worstList(overview, filters.get('concern')));
  byId('insights').replaceChildren(...insightList(overview));
  if (overview.opened !== null) byId('worst-title').scrollIntoView();
  return filters.has('alert') && overview.opened === null
    ? ['This store has no alert with the id in this link.']
    : [];
}

function refresh(): void {
  const filters = chosen();
  const asked = filters.toString();
  // Responses can arrive out of order, so ignore one whose filters are no longer selected.
  void load(byId('notice'), `dashboard/overview?${asked}`, (overview: Overview) =>
    asked === chosen().toString() ? show(overview, filters) : undefined,
  );
}

form.addEventListener('change', ({ target }) => {
  const { name, value } = target as HTMLSelectElement;
  const filters = chosen();
  if (value) filters.set(name, value);
  else filters.delete(name);
  if (name !== 'period') filters.delete('alert');
  history.pushState(null, '', `?${filters.toString()}`);
  refresh();
});
addEventListener('popstate', refresh);
refresh();
void load(byId('pipeline'), 'dashboard/pipeline', pipelineView);
