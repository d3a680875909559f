// Record batches as Kafka stores them, built by hand so that they can be larger or more broken than a producer allows.

export const CODEC = { none: 0, gzip: 1, snappy: 2, lz4: 3, zstd: 4 };

function varint(value) {
  const bytes = [];
  let rest = value < 0 ? -2 * value - 1 : 2 * value;
  for (; rest >= 128; rest = Math.floor(rest / 128)) bytes.push((rest % 128) + 128);
  return Buffer.from([...bytes, rest]);
}

/** What comes before the value of a batch's first record, if it has no key. One zero byte follows the value. */
export function recordPrefix(valueBytes) {
  const fields = Buffer.concat([Buffer.of(0, 0, 0), varint(-1), varint(valueBytes)]);
  return Buffer.concat([varint(fields.length + valueBytes + 1), fields]);
}

export const encodeRecord = (value) => Buffer.concat([recordPrefix(value.length), value, Buffer.of(0)]);

export function recordBatch({ firstOffset = 0, count = 1, codec = CODEC.none, records }) {
  const header = Buffer.alloc(61);
  header.writeBigInt64BE(BigInt(firstOffset));
  header.writeInt32BE(49 + records.length, 8);
  header.writeInt8(2, 16);
  header.writeInt16BE(codec, 21);
  header.writeInt32BE(Math.max(0, count - 1), 23);
  header.writeInt32BE(count, 57);
  return Buffer.concat([header, records]);
}

/** A zstd frame of one record whose value is this many zeros: a raw block, and then run-length blocks. */
export function zstdOfZeros(valueBytes, windowLog = 21) {
  const block = (type, size, content, last = false) => {
    const header = Buffer.alloc(3);
    header.writeUIntLE(size * 8 + type * 2 + Number(last), 0, 3);
    return Buffer.concat([header, content]);
  };
  const prefix = recordPrefix(valueBytes);
  const parts = [Buffer.of(0x28, 0xb5, 0x2f, 0xfd, 0, (windowLog - 10) * 8), block(0, prefix.length, prefix)];
  for (let left = valueBytes + 1; left > 0; left -= 2 ** 17)
    parts.push(block(1, Math.min(left, 2 ** 17), Buffer.of(0), left <= 2 ** 17));
  return Buffer.concat(parts);
}
