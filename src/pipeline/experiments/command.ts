// Runs one side's command on one case.
import { spawn } from 'node:child_process';
import { addAbortListener, once } from 'node:events';
import type { Evidence } from '../../contract/evidence.js';
import { isJsonObject } from '../../contract/json.js';
import { readEvidence } from '../ingest/evidence.js';
import { parseIfJson } from '../ingest/values.js';

const MAX_OUTPUT_BYTES = 1024 * 1024;
const MAX_ERROR_CHARS = 10_000;
/** Descriptor 3 is a pipe from this process, so the command is stopped even if this process is killed. */
const WATCHED = '(read _ <&3; kill -9 0) >/dev/null 2>&1 & exec sh -c "$1" 3<&-';

export type Answer = { error: string } | ({ output_text: string } & Partial<Evidence>);

/** Rejects only when `signal` aborts. Whatever the command has started ends with it. */
export async function runCommand(
  command: string,
  input: object,
  timeoutMs: number,
  signal: AbortSignal,
): Promise<Answer> {
  signal.throwIfAborted();
  const child = spawn('sh', ['-c', WATCHED, 'sh', command], {
    detached: true,
    stdio: ['pipe', 'pipe', 'pipe', 'pipe'],
  });
  const chunks: Buffer[] = [];
  let [bytes, said, fault] = [0, '', ''];
  function killGroup(): void {
    try {
      if (child.pid) process.kill(-child.pid, 'SIGKILL');
    } catch {
      // It has already ended.
    }
  }
  function stop(reason: string): void {
    fault ||= reason;
    killGroup();
    for (const stream of child.stdio) stream?.destroy();
  }
  child.stdout.on('data', (chunk: Buffer) => {
    if ((bytes += chunk.length) > MAX_OUTPUT_BYTES) stop('printed more than 1 MiB');
    else chunks.push(chunk);
  });
  child.stderr
    .setEncoding('utf8')
    .on('data', (text: string) => (said = (said + text).slice(-MAX_ERROR_CHARS)));
  // A command need not read its input.
  child.stdin.on('error', () => undefined).end(`${JSON.stringify(input)}\n`);
  child.once('exit', () => {
    killGroup();
    child.stdio[3]?.destroy();
  });

  const timer = setTimeout(() => stop(`gave no reply within ${timeoutMs / 1000} seconds`), timeoutMs);
  const listener = addAbortListener(signal, () => stop('was stopped'));
  const [status, killedBy] = (await once(child, 'close').finally(() => {
    clearTimeout(timer);
    listener[Symbol.dispose]();
  })) as [number | null, string | null];
  signal.throwIfAborted();
  if (status !== 0)
    fault ||= status === null ? `was ended by ${String(killedBy)}` : `exited with status ${status}`;
  return fault
    ? { error: `The command ${fault}.\n${said}`.trim() }
    : answerOf(Buffer.concat(chunks).toString());
}

/** JSON without `output_text` is itself the reply. */
function answerOf(printed: string): Answer {
  const value = parseIfJson(printed.trim());
  if (!isJsonObject(value) || !('output_text' in value))
    return { output_text: printed.replace(/\r?\n$/, '') };
  const { documents, tool_calls, leftOut } = readEvidence(value, {});
  if (typeof value.output_text !== 'string')
    return { error: 'The command printed an output_text that is not a string.' };
  if (leftOut[0]) return { error: leftOut[0].detail };
  return {
    output_text: value.output_text.toWellFormed(),
    tool_calls,
    ...(value.documents != null && { documents }),
  };
}
