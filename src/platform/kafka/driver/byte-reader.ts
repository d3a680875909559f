/** Reads the primitive types of Kafka's protocol in order. Reading past the end throws a RangeError. */
export class ByteReader {
  #at = 0;

  constructor(private readonly buffer: Buffer) {}

  get remaining(): number {
    return this.buffer.length - this.#at;
  }

  int8(): number {
    return this.buffer.readInt8(this.#advance(1));
  }

  int16(): number {
    return this.buffer.readInt16BE(this.#advance(2));
  }

  int32(): number {
    return this.buffer.readInt32BE(this.#advance(4));
  }

  /** Offsets and timestamps stay far below 2^53. */
  int64(): number {
    return this.int32() * 2 ** 32 + (this.int32() >>> 0);
  }

  unsignedVarint(): number {
    for (let value = 0, scale = 1; ; scale *= 128) {
      const byte = this.buffer.readUInt8(this.#advance(1));
      value += (byte & 127) * scale;
      if (byte < 128) return value;
    }
  }

  varint(): number {
    const zigzag = this.unsignedVarint();
    return zigzag % 2 === 0 ? zigzag / 2 : -(zigzag + 1) / 2;
  }

  /** A view of the next bytes, without copying. */
  bytes(length: number): Buffer {
    const start = this.#advance(length);
    return this.buffer.subarray(start, start + length);
  }

  /** A negative length stands for null. */
  nullableBytes(length: number): Buffer | null {
    return length < 0 ? null : this.bytes(length);
  }

  string(): string {
    return this.bytes(this.int16()).toString();
  }

  array<T>(readItem: () => T): T[] {
    const items = [];
    for (let left = this.int32(); left > 0; left--) items.push(readItem());
    return items;
  }

  #advance(length: number): number {
    if (!(length >= 0 && length <= this.remaining)) throw new RangeError('the data ends too soon');
    return (this.#at += length) - length;
  }
}
