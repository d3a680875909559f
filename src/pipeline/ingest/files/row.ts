import { decodeJson, LIMITS, TOO_LARGE, type Decoded } from '../../../contract/json.js';

export interface Row {
  /** The line on which the row starts. */
  line: number;
  content: Decoded;
}

/** Collects one row's bytes, and stops keeping them once it is too large. */
export class RowBytes {
  #parts: Buffer[] = [];
  #size = 0;

  add(part: Buffer): void {
    this.#size += part.length;
    if (this.#size <= LIMITS.bytes) this.#parts.push(part);
  }

  /** Parses the collected bytes and resets the buffer. Returns undefined for a blank row. */
  takeJson(): Decoded | undefined {
    const whole = this.#size > LIMITS.bytes ? undefined : Buffer.concat(this.#parts);
    [this.#parts, this.#size] = [[], 0];
    if (!whole) return TOO_LARGE;
    return whole.every((byte) => byte <= 0x20) ? undefined : decodeJson(whole);
  }
}
