import session from '../../queries/questions/session.js';
import { commandFor } from '../ask.js';
import { fixed, printable, quoted } from '../terminal.js';
import { describeSessionVerdict } from '../transcript.js';

export const sessionCommand = commandFor(session, {
  arguments: ['id'],
  limit: 100,
  needsRows: true,
  table: ({ rows, verdict: whole, offset, total }) =>
    (whole ? `The whole session. ${describeSessionVerdict(whole)}\n\n` : '') +
    rows
      .map((turn, at) => {
        const verdict =
          turn.type === 'reflection_completed'
            ? [
                `helpfulness ${fixed(turn.helpfulness) ?? '-'}`,
                `clarity ${fixed(turn.clarity) ?? '-'}`,
                ...turn.concerns,
              ]
            : ['no score', turn.reason];
        const feedback = turn.feedback.map(({ kind, helpfulness, comment }) =>
          printable(`Feedback: ${kind} ${helpfulness ?? ''} ${comment ?? ''}`.trimEnd()),
        );
        return [
          printable(`Turn ${offset + at + 1} of ${total}: ${turn.event_id}, ${turn.occurred_at}`),
          'Request',
          quoted(turn.input_text ?? '(not kept)'),
          'Reply',
          quoted(turn.output_text ?? '(not kept)'),
          printable(`Verdict: ${verdict.join(', ')}. ${turn.reasoning ?? ''}`.trimEnd()),
          ...feedback,
        ].join('\n');
      })
      .join('\n\n'),
});
