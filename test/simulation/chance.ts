import { createCipheriv, createHash } from "node:crypto";

/** Every random choice of a history, from one seed. */
export class Chance {
  private readonly stream;
  private pool = Buffer.alloc(0);

  constructor(seed: number) {
    this.stream = createCipheriv("aes-256-ctr", createHash("sha256").update(String(seed)).digest(), Buffer.alloc(16));
  }

  readonly bytes = (length: number) => {
    if (this.pool.length < length) this.pool = this.stream.update(Buffer.alloc(Math.max(length, 8192)));
    const taken = this.pool.subarray(0, length);
    this.pool = this.pool.subarray(length);
    return taken;
  };

  /** From 0 up to, but not including, `bound`. */
  below(bound: number) {
    return this.bytes(4).readUInt32BE() % bound;
  }

  happens(probability: number) {
    return this.below(10_000) < probability * 10_000;
  }

  pick<T>(items: readonly T[]) {
    return items[this.below(items.length)];
  }

  weighted<T extends string>(weights: Record<T, number>) {
    const entries = Object.entries(weights) as [T, number][];
    let left = this.below(entries.reduce((sum, [, weight]) => sum + weight, 0));
    for (const [name, weight] of entries) {
      left -= weight;
      if (left < 0) return name;
    }
    throw new Error("Every weight is 0.");
  }
}
