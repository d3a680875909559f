// Runs heavy computations in a child process. A worker thread could not be given a lower priority, and ONNX Runtime
// cannot be loaded in two threads of one process.
import { fork, type ChildProcess } from 'node:child_process';
import { constants, setPriority } from 'node:os';
import { fileURLToPath } from 'node:url';

const MAIN = fileURLToPath(new URL('../../../dist/platform/runtime/child-main.js', import.meta.url));

export interface Call {
  id: number;
  /** Its path below src/, without the extension. */
  module: string;
  name: string;
  given: unknown[];
}

export interface Returned {
  id: number;
  value?: unknown;
  error?: string;
}

/** A module's functions, as they are called from the parent. */
export type InChild<Module> = {
  [Name in keyof Module]: Module[Name] extends (...given: infer Given) => infer Value
    ? (...given: Given) => Promise<Awaited<Value>>
    : never;
};

/** The process starts with the first call, and again after it has died. It ends with `signal`, or with this process. */
export class Child {
  #process: ChildProcess | undefined;
  #calls = 0;
  readonly #waiting = new Map<number, (returned: Omit<Returned, 'id'>) => void>();

  constructor(
    private readonly priority: 'live' | 'background',
    private readonly signal: AbortSignal,
  ) {
    signal.addEventListener('abort', () => this.#process?.kill('SIGKILL'));
  }

  import<Module>(module: string): InChild<Module> {
    const get =
      (_: object, name: string) =>
      (...given: unknown[]): Promise<unknown> =>
        this.#call({ id: this.#calls++, module, name, given });
    return new Proxy({}, { get }) as InChild<Module>;
  }

  async #call(call: Call): Promise<unknown> {
    this.signal.throwIfAborted();
    const child = (this.#process ??= this.#start());
    // Only a child with work to do keeps this process alive.
    for (const handle of [child, child.channel]) handle?.ref();
    const { value, error } = await new Promise<Omit<Returned, 'id'>>((resolve) => {
      this.#waiting.set(call.id, resolve);
      child.send(call);
    });
    this.#waiting.delete(call.id);
    if (this.#waiting.size === 0) for (const handle of [child, child.channel]) handle?.unref();
    this.signal.throwIfAborted();
    if (error !== undefined) throw new Error(error);
    return value;
  }

  #start(): ChildProcess {
    const child = fork(MAIN, {
      execArgv: [],
      serialization: 'advanced',
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    });
    const ended = (cause: string): void => {
      if (this.#process !== child) return;
      this.#process = undefined;
      for (const resolve of this.#waiting.values()) resolve({ error: `A child process ended (${cause}).` });
    };
    child.on('message', (returned: Returned) => this.#waiting.get(returned.id)?.(returned));
    child.on('error', ({ message }) => ended(message));
    child.on('exit', (code, signal) => ended(signal ?? `status ${String(code)}`));
    if (this.priority === 'background' && child.pid)
      setPriority(child.pid, constants.priority.PRIORITY_BELOW_NORMAL);
    return child;
  }
}
