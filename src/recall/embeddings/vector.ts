// A vector is stored twice: a byte for each dimension, and a bit. The bits of a whole workspace stay in memory, to pick
// the few hundred vectors whose bytes are worth reading.

/** Scaled so that the largest dimension is 127. Cosines change by about 0.001. */
export function bytesOf(vector: Float32Array): Buffer {
  const largest = vector.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
  return Buffer.from(Int8Array.from(vector, (value) => Math.round((127 * value) / largest)).buffer);
}

export function signBytes(dimensions: number): number {
  return 4 * Math.ceil(dimensions / 32);
}

export function signsOf(vector: Float32Array): Buffer {
  const signs = Buffer.alloc(signBytes(vector.length));
  vector.forEach((value, place) => {
    if (value > 0) signs[place >> 3] = (signs[place >> 3] as number) | (1 << (place & 7));
  });
  return signs;
}

/** `query` has length 1. */
export function cosine(query: Float32Array, stored: Buffer): number {
  let product = 0;
  let squares = 0;
  for (let place = 0; place < query.length; place++) {
    const value = ((stored[place] as number) << 24) >> 24;
    product += value * (query[place] as number);
    squares += value * value;
  }
  return product / Math.sqrt(squares);
}

/** Estimates the query's likeness to the vector whose signs start at an offset, with one look-up for eight dimensions. */
export function signScorer(query: Float32Array): (signs: Buffer, offset: number) => number {
  const width = signBytes(query.length);
  const sums = new Float32Array(width * 256);
  for (let byte = 0; byte < width; byte++) {
    for (let bits = 1; bits < 256; bits++) {
      const top = 31 - Math.clz32(bits);
      sums[byte * 256 + bits] = (sums[byte * 256 + bits - (1 << top)] as number) + (query[byte * 8 + top] ?? 0);
    }
  }
  return (signs, offset) => {
    let even = 0;
    let odd = 0;
    for (let byte = 0; byte < width; byte += 2) {
      even += sums[(byte << 8) | (signs[offset + byte] as number)] as number;
      odd += sums[((byte + 1) << 8) | (signs[offset + byte + 1] as number)] as number;
    }
    return even + odd;
  };
}
