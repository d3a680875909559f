// Runs a sentence embedding model with ONNX Runtime. Each call blocks its thread, so this is loaded in a `Child`.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { messageOf } from '../runtime/errors.js';
import { readModelFile, type ModelSource } from './files.js';

/** all-MiniLM-L6-v2 was trained on this many tokens. A longer text keeps its start and its end. */
const MAX_TOKENS = 128;

type Embed = (text: string) => Promise<number[]>;

let loaded: Promise<Embed> | undefined;

/** A process runs one model. After a failure, the next call tries again. */
function modelOf(source: ModelSource): Promise<Embed> {
  return (loaded ??= open(source).catch((error: unknown) => {
    loaded = undefined;
    throw error;
  }));
}

async function open(source: ModelSource): Promise<Embed> {
  const [runtime, { Tokenizer }] = await Promise.all([
    import('onnxruntime-node'),
    // Its own types do not resolve under Node's rules for modules.
    import('@huggingface/tokenizers') as Promise<{
      Tokenizer: new (json: object, config: object) => { encode(text: string): { ids: number[] } };
    }>,
  ]).catch((error: unknown) => {
    throw new Error(`ONNX Runtime cannot run here (${messageOf(error)})`);
  });
  const json = async (file: 'tokenizer.json' | 'tokenizer_config.json'): Promise<object> =>
    JSON.parse(String(await readModelFile(source, file))) as object;
  const tokenizer = new Tokenizer(await json('tokenizer.json'), await json('tokenizer_config.json'));
  const session = await runtime.InferenceSession.create(
    await readModelFile(source, 'onnx/model_quantized.onnx'),
    {
      intraOpNumThreads: 1,
    },
  );

  // Texts go through one at a time. In a batch, quantisation would make each one's vector depend on the others.
  return async (text) => {
    const { ids } = tokenizer.encode(text);
    if (ids.length > MAX_TOKENS) ids.splice(MAX_TOKENS / 2, ids.length - MAX_TOKENS);
    const inputs = session.inputNames.map((name) => {
      const values = BigInt64Array.from(ids, (id) =>
        BigInt(name === 'input_ids' ? id : +(name === 'attention_mask')),
      );
      return [name, new runtime.Tensor('int64', values, [1, ids.length])] as const;
    });
    const [output] = Object.values(await session.run(Object.fromEntries(inputs)));
    const states = output?.data as Float32Array;
    const mean = new Array<number>(output?.dims.at(-1) ?? 0).fill(0);
    for (let at = 0; at < states.length; at++)
      (mean[at % mean.length] as number) += (states[at] as number) / ids.length;
    return mean;
  };
}

export async function load(source: ModelSource): Promise<void> {
  await modelOf(source);
}

export async function embed(source: ModelSource, texts: readonly string[]): Promise<number[][]> {
  const model = await modelOf(source);
  const vectors = [];
  for (const text of texts) {
    vectors.push(await model(text));
    // A recall that arrives during a long batch gets its turn here.
    await nextTurn();
  }
  return vectors;
}
