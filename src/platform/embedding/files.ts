// Finds an embedding model's files, and downloads them if need be.
import { hash, randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, readFile, rename, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { httpRequest } from '../remote/http-request.js';
import { messageOf } from '../runtime/errors.js';
import { cacheFolder } from '../runtime/package.js';
import { DEFAULT_MODEL } from '../settings/definitions.js';

const DOWNLOAD_TIMEOUT_MS = 600_000;

/** The files that every model needs, and the SHA-256 that each has in the default model. */
const FILES = {
  'onnx/model_quantized.onnx': 'afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1',
  'tokenizer.json': 'da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0',
  'tokenizer_config.json': '9261e7d79b44c8195c1cada2b453e55b00aeb81e907a6664974b4d7776172ab3',
};
type File = keyof typeof FILES;

export interface ModelSource {
  /** A folder, or a model's name on the hub. */
  name: string;
  hub: string;
}

const isOnHub = (name: string): boolean => /^\w[\w.-]*\/\w[\w.-]*$/.test(name) && !existsSync(name);
const pathOf = (name: string, file: string): string =>
  join(isOnHub(name) ? cacheFolder(`models/${name}`) : name, file);

export function needsDownload({ name }: ModelSource): boolean {
  return isOnHub(name) && !Object.keys(FILES).every((file) => existsSync(pathOf(name, file)));
}

/** A cached file that has been damaged is downloaded again. */
export async function readModelFile({ name, hub }: ModelSource, file: File): Promise<Buffer> {
  const path = pathOf(name, file);
  if (!isOnHub(name)) return readFile(path);
  const isGenuine = (bytes: Buffer): boolean =>
    name !== DEFAULT_MODEL || hash('sha256', bytes) === FILES[file];
  const cached = existsSync(path) ? await readFile(path) : undefined;
  if (cached && isGenuine(cached)) return cached;

  const url = new URL(`${hub.replace(/\/$/, '')}/${name}/resolve/main/${file}`);
  const failure = (cause: string): Error =>
    new Error(`${file} could not be downloaded from ${url.host}: ${cause}`);
  const { status, bytes } = await httpRequest(
    { url, headers: { accept: '*/*' } },
    AbortSignal.timeout(DOWNLOAD_TIMEOUT_MS),
  ).catch((error: unknown) => Promise.reject(failure(messageOf(error))));
  if (status !== 200) throw failure(`the answer was HTTP ${status}`);
  if (!isGenuine(bytes)) throw failure('what came has the wrong hash, so it is not used');
  // Another process may read the file at any moment, so it appears only when it is whole.
  const draft = `${path}.${randomUUID()}`;
  await mkdir(dirname(path), { recursive: true });
  await writeFile(draft, bytes);
  await rename(draft, path);
  return bytes;
}
