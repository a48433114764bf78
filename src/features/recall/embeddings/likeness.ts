import { likenessOf } from "./baseline.js";
import type { QueryVector } from "./meaning.js";
import type { NearestVectors } from "./nearest.js";
import { dot } from "./vector.js";

/** How alike stored records are in meaning, from about 0 to 1. It lives for one read. */
export class Likeness {
  private readonly vectors = new Map<number, Float32Array | undefined>();

  constructor(
    private readonly nearest: NearestVectors,
    private readonly space: QueryVector["space"],
  ) {}

  /** Undefined while either has no vector. */
  between(a: number, b: number): number | undefined {
    const [first, second] = [this.vectorOf(a), this.vectorOf(b)];
    return first && second && this.of(dot(first, second));
  }

  of(cosine: number): number {
    return likenessOf(cosine, this.space.baseline);
  }

  vectorOf(ref: number): Float32Array | undefined {
    if (!this.vectors.has(ref)) this.vectors.set(ref, this.nearest.vectorOf(this.space.id, ref));
    return this.vectors.get(ref);
  }
}
