import avro from 'avsc';

interface Tap {
  buf: Buffer;
  readLong(): number;
  readString(): string;
  skipLong(): void;
  isValid(): boolean;
}

interface Reader {
  _read: (tap: Tap) => unknown;
}

/** A long that a double cannot hold is read as text, so that an id or a time in nanoseconds keeps every digit. */
const exactLong = (): avro.Type =>
  avro.types.LongType.__with({
    fromBuffer(bytes: Buffer) {
      const value = bytes.readBigInt64LE();
      return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
    },
    toBuffer(value: number) {
      const bytes = Buffer.alloc(8);
      bytes.writeBigInt64LE(BigInt(value));
      return bytes;
    },
    fromJSON: Number,
    toJSON: Number,
    isValid: Number.isSafeInteger,
    compare: (a: number, b: number) => Math.sign(a - b),
  });

/** For avsc's `typeHook`. */
export function safeTypes(schema: unknown, options: unknown): avro.Type | undefined {
  const kind = typeof schema === 'object' && schema !== null && 'type' in schema ? schema.type : schema;
  if (kind === 'long') return exactLong();
  if (kind !== 'array' && kind !== 'map') return undefined;

  const Collection = (kind === 'array' ? avro.types.ArrayType : avro.types.MapType) as new (
    schema: unknown,
    options: unknown,
  ) => avro.Type;
  const { itemsType, valuesType, ...rest } = new Collection(schema, options) as avro.Type & {
    itemsType?: Reader;
    valuesType?: Reader;
  };
  const element = (itemsType ?? valuesType) as Reader;
  // avsc trusts a block's item count, so a few bad bytes could make it read past the end almost forever.
  const _read = (tap: Tap): unknown => {
    const entries: [string, unknown][] = [];
    for (let count; (count = tap.readLong()) !== 0;) {
      if (count < 0) tap.skipLong();
      if (!(entries.length + Math.abs(count) <= tap.buf.length))
        throw new Error('a count is larger than the record');
      for (let left = Math.abs(count); left > 0; left--) {
        entries.push([valuesType ? tap.readString() : '', element._read(tap)]);
        if (!tap.isValid()) throw new Error('truncated buffer');
      }
    }
    return valuesType ? Object.fromEntries(entries) : entries.map(([, item]) => item);
  };
  // avsc freezes its types, so this is a copy.
  return Object.assign(Object.create(Collection.prototype as object) as avro.Type, rest, {
    itemsType,
    valuesType,
    _read,
  });
}

/** Converts a decoded Avro value to plain JSON: unions are unwrapped, and bytes become text or hex. */
export function plainValue(value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (Buffer.isBuffer(value))
    return Buffer.from(value.toString()).equals(value) ? value.toString() : value.toString('hex');
  if (Array.isArray(value)) return value.map(plainValue);
  if ('unwrap' in value && typeof value.unwrap === 'function')
    return plainValue((value.unwrap as () => unknown).call(value));
  return Object.fromEntries(Object.entries(value).map(([key, child]) => [key, plainValue(child)]));
}
