import { LIMITS } from "../../../limits.js";

/** Turns texts into vectors. It may hang, fail or return nonsense: callers bound it and check what comes back. */
export interface Embedder {
  /** How much longer it may take to load its model. */
  loadingMs?(): number;
  /** Whether its model is not loaded, as far as can be told without asking it. */
  isCold?(): boolean;
  /** Rejects at once when `signal` aborts. */
  embed(texts: readonly string[], signal: AbortSignal): Promise<unknown[]>;
  close(): void;
}

/** The embedder took too long. */
export class EmbedderHung extends Error {
  constructor(allowedMs: number) {
    super(`The embedder did not answer within ${allowedMs} ms.`);
  }
}

/** The embedder has asked to be left alone for a while. */
export class EmbedderBusy extends Error {
  constructor(
    message: string,
    readonly retryAfterMs: number,
  ) {
    super(message);
  }
}

function unitVector(value: unknown): Float32Array {
  const isList = Array.isArray(value) || value instanceof Float32Array;
  if (!isList || value.length === 0 || value.length > LIMITS.vectorDimensions) {
    throw new Error(`The embedder returned something other than a list of 1 to ${LIMITS.vectorDimensions} numbers.`);
  }
  let squares = 0;
  for (const number of value) squares += typeof number === "number" ? number * number : Number.NaN;
  if (!(squares > 0 && Number.isFinite(squares))) {
    throw new Error("The embedder returned a vector that is all zeros, or holds something other than finite numbers.");
  }
  const length = Math.sqrt(squares);
  return Float32Array.from(value as ArrayLike<number>, (number) => number / length);
}

/** One vector of length 1 for each text, all with the same dimensions, or else an error. */
export function checkedVectors(answer: readonly unknown[], texts: number): Float32Array[] {
  if (answer.length !== texts) throw new Error(`The embedder returned ${answer.length} vectors for ${texts} texts.`);
  const vectors = answer.map(unitVector);
  if (new Set(vectors.map(({ length }) => length)).size > 1)
    throw new Error("The embedder returned vectors of different sizes.");
  return vectors;
}
