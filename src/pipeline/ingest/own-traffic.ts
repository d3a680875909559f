import { DATA_WARNING, textBeforeFrame } from '../../contract/framing.js';
import type { Turn } from '../../contract/interaction.js';

const RETRY_NOTE =
  /\n\nYour last answer could not be used \(.*\)\. Answer again, briefly and by the schema\.$/;
const MAX_NOTE_CHARS = 1000;

/**
 * Recognises Afterthought's own requests to the judge. Without this check, a gateway that logs every LLM call
 * would feed each verdict back in to be judged, in an endless loop.
 *
 * A request is ours if it came with our system prompt, which holds even if the gateway masked or shortened the
 * request. An application may put its user's words into its own system prompt, but hardly into the first line.
 * A log may leave the system prompt out, so a request is also ours if its tags carry our signature.
 */
export function isOwnTraffic(request: string, history: readonly Turn[], signingKey?: Buffer): boolean {
  if (
    history.some(
      ({ role, content }) => role === 'system' && content.split('\n', 1).join().includes(DATA_WARNING),
    )
  )
    return true;
  if (!signingKey) return false;
  const text = request.trimEnd();
  const [note = ''] = RETRY_NOTE.exec(text.slice(-MAX_NOTE_CHARS)) ?? [];
  const before = textBeforeFrame(text.slice(0, text.length - note.length), signingKey);
  if (before === undefined) return false;
  // For a server that has no system role, the system prompt comes first. It ends with the answer's schema.
  return before === '' || (before.includes(DATA_WARNING) && before.endsWith('}\n\n'));
}
