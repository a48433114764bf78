// Each model has its own range of cosines: unrelated texts get about 0 from one, and 0.7 from another. Measuring that
// once lets the same thresholds serve them all.

import { dot } from "./vector.js";

export const UNRELATED_TEXTS = [
  "The nightly backup is kept for thirty days.",
  "Her sister prefers a window seat on long flights.",
  "Invoices are approved by the finance team.",
  "The compiler warns about unused variables.",
  "Tomatoes need water twice a week in summer.",
  "The museum is closed on public holidays.",
];

/** The mean cosine of all pairs of vectors, which have length 1. */
export function baselineOf(vectors: readonly Float32Array[]): number {
  const cosines = vectors.flatMap((a, index) => vectors.slice(0, index).map((b) => dot(a, b)));
  return cosines.reduce((sum, cosine) => sum + cosine, 0) / cosines.length;
}

/** A model that cannot tell these texts apart must not make every likeness infinite. */
const HIGHEST_BASELINE = 0.9;

/** From about 0 for unrelated texts to 1 for equal ones, whatever the model. */
export function likenessOf(cosine: number, baseline: number | null): number {
  const floor = Math.min(baseline ?? 0, HIGHEST_BASELINE);
  return (cosine - floor) / (1 - floor);
}
