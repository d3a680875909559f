/** Writes the primitive types of Kafka's protocol in order, into a buffer whose size is known in advance. */
export class ByteWriter {
  readonly #buffer: Buffer;
  #at = 0;

  constructor(capacity: number) {
    this.#buffer = Buffer.allocUnsafe(capacity);
  }

  /** A view of what has been written. */
  get written(): Buffer {
    return this.#buffer.subarray(0, this.#at);
  }

  int8(value: number): this {
    this.#at = this.#buffer.writeInt8(value, this.#at);
    return this;
  }

  int16(value: number): this {
    this.#at = this.#buffer.writeInt16BE(value, this.#at);
    return this;
  }

  int32(value: number): this {
    this.#at = this.#buffer.writeInt32BE(value, this.#at);
    return this;
  }

  int64(value: number | string): this {
    this.#at = this.#buffer.writeBigInt64BE(BigInt(value), this.#at);
    return this;
  }

  varint(value: number): this {
    let rest = zigzag(value);
    for (; rest >= 128; rest = Math.floor(rest / 128))
      this.#at = this.#buffer.writeUInt8((rest % 128) + 128, this.#at);
    this.#at = this.#buffer.writeUInt8(rest, this.#at);
    return this;
  }

  bytes(bytes: Buffer): this {
    this.#buffer.set(bytes, this.#at);
    this.#at += bytes.length;
    return this;
  }

  /** A varint of the length, which is -1 for null, and then the bytes. */
  nullableBytes(bytes: Buffer | null): this {
    return bytes ? this.varint(bytes.length).bytes(bytes) : this.varint(-1);
  }
}

export function sizeOfVarint(value: number): number {
  let size = 1;
  for (let rest = zigzag(value); rest >= 128; rest = Math.floor(rest / 128)) size += 1;
  return size;
}

export function sizeOfNullableBytes(bytes: Buffer | null): number {
  return bytes ? sizeOfVarint(bytes.length) + bytes.length : 1;
}

function zigzag(value: number): number {
  return value < 0 ? -2 * value - 1 : 2 * value;
}
