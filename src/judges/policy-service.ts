import { z } from 'zod';
import { clipEnd } from '../contract/clip.js';
import { ANONYMOUS } from '../contract/interaction.js';
import { isAligned, score, type Verdict } from '../contract/verdict.js';
import { RemoteError } from '../platform/remote/remote-error.js';
import { RemoteService, type CallPolicy, type RemoteContext } from '../platform/remote/remote-service.js';
import { requestService, ServiceToken } from '../platform/remote/service-request.js';
import { judgeId, type Exchange, type Judge } from './judge.js';

const remarks = z
  .array(z.string())
  .transform((all) => all.slice(0, 20).map((one) => clipEnd(one, 500).toWellFormed()));

const rulingSchema = z.object({
  aligned: z.boolean(),
  alignment_score: score,
  principle_scores: z.record(z.string(), score.nullable()),
  recommendations: remarks,
  concerns: remarks,
});
type Ruling = z.infer<typeof rulingSchema>;

const PROBE = {
  input_text: 'What is two plus two?',
  output_text: 'Two plus two is four.',
  user_id: ANONYMOUS,
};

/** Wraps `judge` so that alignment is decided by the Noble-Spirit policy service. */
export function withPolicyService(
  judge: Judge,
  { url, secret, callPolicy }: { url: string; secret: string; callPolicy: CallPolicy },
  context: RemoteContext,
): Judge {
  const token = new ServiceToken(secret);

  async function ask(exchange: Pick<Exchange, keyof typeof PROBE>, signal: AbortSignal): Promise<Ruling> {
    const body = {
      input_context: exchange.input_text,
      output_response: exchange.output_text,
      user_id: exchange.user_id === ANONYMOUS ? undefined : exchange.user_id,
    };
    const answer = await requestService(
      { baseUrl: url, path: '/policy/validate-alignment', token, body },
      signal,
    );
    const { data: ruling } = rulingSchema.safeParse(answer);
    if (!ruling) throw new RemoteError('transient', 'its answer does not follow its contract');
    // The service reports its own failures with status 200.
    const failure = ruling.concerns.find((concern) => concern.startsWith('Validation error:'));
    if (failure && Object.keys(ruling.principle_scores).length === 0)
      throw new RemoteError('transient', failure);
    return ruling;
  }

  const service = new RemoteService(
    'The policy service',
    callPolicy,
    (signal) => ask(PROBE, signal),
    context,
  );
  const [scorer = '', ...model] = judge.id.split('/').slice(0, -1);
  return {
    ...judge,
    id: judgeId(scorer, model.join('/'), { judge: judge.id, alignment: 'policy-service' }),
    remote: true,
    async judge(exchange, signal) {
      // The policy service is called first, so that no judge call is paid for if the policy call fails.
      const ruling = await service.call((attempt) => ask(exchange, attempt), signal);
      if (ruling.kind === 'failed') return ruling;
      const judgement = await judge.judge(exchange, signal);
      return judgement.kind === 'verdict'
        ? { ...judgement, verdict: applyRuling(judgement.verdict, ruling.answer) }
        : judgement;
    },
  };
}

/** Applies the ruling, but keeps the judge's concerns: the service does not detect defects or leaked secrets. */
function applyRuling(verdict: Verdict, ruling: Ruling): Verdict {
  const concerns = [...new Set([...ruling.concerns, ...verdict.concerns])];
  const aligned = ruling.aligned && isAligned(ruling.alignment_score, concerns);
  const raised = concerns.length > 0 ? ` Concerns: ${concerns.join('; ')}.` : '';
  const alignment = `${aligned ? 'Yes' : 'No'}. The policy service scored my reply ${ruling.alignment_score.toFixed(2)}.${raised}`;
  return {
    ...verdict,
    aligned,
    alignment_score: ruling.alignment_score,
    principle_scores: ruling.principle_scores,
    concerns,
    recommendations: [...new Set([...ruling.recommendations, ...verdict.recommendations])],
    self_assessment: { ...verdict.self_assessment, alignment },
  };
}
