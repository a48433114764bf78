import { hash } from "node:crypto";

/** Every hashed or signed thing starts with its own prefix, so that none can stand in for another. Permanent. */
export type Purpose =
  | "frame"
  | "body"
  | "ballot"
  | "record"
  | "key"
  | "digest"
  | "request"
  | "response"
  | "challenge"
  | "invite"
  | "receipt"
  | "bundle";

export function sha256Hex(data: Uint8Array | string): string {
  return hash("sha256", data, "hex");
}

const prefixes: Partial<Record<Purpose, Buffer>> = {};

/** Writes big-endian integers and length-prefixed fields. */
export class ByteWriter {
  private buffer = Buffer.allocUnsafe(256);
  private length = 0;

  /** Starts with "fleetmem/<purpose>" and a zero byte. */
  static for(purpose: Purpose): ByteWriter {
    prefixes[purpose] ??= Buffer.from(`fleetmem/${purpose}\0`);
    return new ByteWriter().raw(prefixes[purpose]);
  }

  /** An unsigned integer of 1 to 6 bytes. */
  uint(value: number, size: number): this {
    const at = this.reserve(size);
    this.buffer.writeUIntBE(value, at, size);
    return this;
  }

  uint64(value: number): this {
    return this.uint(Math.floor(value / 2 ** 32), 4).uint(value % 2 ** 32, 4);
  }

  raw(bytes: Uint8Array): this {
    const at = this.reserve(bytes.length);
    this.buffer.set(bytes, at);
    return this;
  }

  hex(hex: string): this {
    const at = this.reserve(hex.length / 2);
    this.buffer.write(hex, at, "hex");
    return this;
  }

  /** A two-byte length, then UTF-8. */
  text(text: string): this {
    const size = Buffer.byteLength(text);
    const at = this.uint(size, 2).reserve(size);
    this.buffer.write(text, at);
    return this;
  }

  /** A four-byte length, then the bytes. */
  block(bytes: Uint8Array): this {
    return this.uint(bytes.length, 4).raw(bytes);
  }

  bytes(): Buffer {
    return this.buffer.subarray(0, this.length);
  }

  sha256(): string {
    return sha256Hex(this.bytes());
  }

  private reserve(size: number): number {
    const at = this.length;
    this.length += size;
    if (this.length > this.buffer.length) {
      const larger = Buffer.allocUnsafe(Math.max(this.length + 128, this.buffer.length * 2));
      this.buffer.copy(larger, 0, 0, at);
      this.buffer = larger;
    }
    return at;
  }
}

/** Reads what ByteWriter wrote. Anything malformed is a RangeError. */
export class ByteReader {
  private offset = 0;

  constructor(private readonly buffer: Buffer) {}

  uint(size: number): number {
    return this.buffer.readUIntBE(this.take(size), size);
  }

  uint64(): number {
    const value = this.uint(4) * 2 ** 32 + this.uint(4);
    if (!Number.isSafeInteger(value)) throw new RangeError("a number is too large");
    return value;
  }

  raw(size: number): Buffer {
    return this.buffer.subarray(this.take(size), this.offset);
  }

  hex(size: number): string {
    return this.buffer.toString("hex", this.take(size), this.offset);
  }

  text(): string {
    return this.buffer.toString("utf8", this.take(this.uint(2)), this.offset);
  }

  block(): Buffer {
    return this.raw(this.uint(4));
  }

  end(): void {
    if (this.offset !== this.buffer.length) throw new RangeError("bytes are left over");
  }

  private take(size: number): number {
    if (this.offset + size > this.buffer.length) throw new RangeError("the bytes end early");
    this.offset += size;
    return this.offset - size;
  }
}

/** What `parse` returns, or undefined if the bytes are malformed. */
export function tryRead<T>(bytes: Buffer, parse: (reader: ByteReader) => T): T | undefined {
  try {
    const reader = new ByteReader(bytes);
    const value = parse(reader);
    reader.end();
    return value;
  } catch (error) {
    if (error instanceof RangeError) return undefined;
    throw error;
  }
}
