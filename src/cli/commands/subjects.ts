import { renameSubject } from '../../pipeline/subjects/names.js';
import subjects from '../../queries/questions/subjects.js';
import { commandFor } from '../ask.js';
import { invocation, withStore, type JsonOption } from '../invocation.js';
import { fixed, percent, print, printable, printJson, signed, table } from '../terminal.js';

export const subjectsCommand = commandFor(subjects, {
  csv: true,
  table({ rows, default_from }) {
    const ofSessions = <T>(cells: T[]): T[] =>
      rows.some(({ resolution }) => resolution !== null) ? cells : [];
    const listed = table(
      [
        'id',
        'app',
        'subject',
        'sessions',
        'share',
        'helpfulness',
        'clarity',
        'change',
        'cost',
        'commonest concern',
        ...ofSessions(['resolution', 'commonest cause']),
        'remark',
      ],
      rows.map((row) => [
        ...[
          row.subject,
          row.app,
          row.name,
          row.sessions,
          percent(row.share),
          fixed(row.helpfulness),
          fixed(row.clarity),
        ],
        ...[row.finding === 'too little data' ? null : signed(row.change), signed(row.cost)],
        row.concern && `${row.concern} (${percent(row.concern_share ?? 0)})`,
        ...ofSessions([fixed(row.resolution), row.cause]),
        [row.trend ?? [], ['worse', 'better'].includes(row.finding) ? row.finding : []].flat().join(', '),
      ]),
    );
    return [
      listed,
      `${default_from ? `These are the sessions since ${default_from}. ` : ''}Change is that of helpfulness, like for like, against the 28 days before. ` +
        "Cost is how much higher the app's mean would be without the subject. `afterthought replies --where subject=ID` lists a subject's replies.",
    ].join('\n\n');
  },
});

subjectsCommand
  .command('rename')
  .description('give a subject a name that no later discovery changes')
  .argument('<id>', "the subject's id")
  .argument('<name>', 'the new name')
  .action(async (id: string, name: string) => {
    const renamed = await withStore(invocation(), (store) => renameSubject(store, id, name));
    if (subjectsCommand.opts<JsonOption>().json) return printJson([renamed]);
    await print(printable(`The subject ${id} of ${renamed.app} is now called ${renamed.name}.`));
  });
