// A vector is stored twice: a byte for each dimension, and a bit. The bits of a whole workspace stay in memory, to pick
// the few hundred vectors whose bytes are worth reading.

/** Scaled so that the largest dimension is 127. Cosines change by about 0.001. */
export function bytesOf(vector: Float32Array): Buffer {
  const largest = vector.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
  return Buffer.from(Int8Array.from(vector, (value) => Math.round((127 * value) / largest)).buffer);
}

/** Stored bytes as a vector of length 1. */
export function unitVectorOf(stored: Buffer): Float32Array {
  const vector = new Float32Array(new Int8Array(stored.buffer, stored.byteOffset, stored.length));
  const length = Math.sqrt(dot(vector, vector));
  for (let place = 0; place < vector.length; place++) vector[place] = (vector[place] as number) / length;
  return vector;
}

export function dot(a: Float32Array, b: Float32Array): number {
  let sum = 0;
  for (let place = 0; place < a.length; place++) sum += (a[place] as number) * (b[place] as number);
  return sum;
}

function signBytes(dimensions: number): number {
  return 4 * Math.ceil(dimensions / 32);
}

export function signsOf(vector: Float32Array): Buffer {
  const signs = Buffer.alloc(signBytes(vector.length));
  vector.forEach((value, place) => {
    if (value > 0) signs[place >> 3] = (signs[place >> 3] as number) | (1 << (place & 7));
  });
  return signs;
}

/** With the stored vector at `offset`. `query` has length 1. */
export function cosine(query: Float32Array, stored: Int8Array, offset: number): number {
  let product = 0;
  let squares = 0;
  for (let place = 0; place < query.length; place++) {
    const value = stored[offset + place] as number;
    product += value * (query[place] as number);
    squares += value * value;
  }
  return product / Math.sqrt(squares);
}

/** For each byte of a vector's signs, and each value of it: the sum of the query's dimensions whose bits are set. */
export function signSums(query: Float32Array): Float32Array {
  const width = signBytes(query.length);
  const sums = new Float32Array(width * 256);
  for (let byte = 0; byte < width; byte++) {
    for (let bits = 1; bits < 256; bits++) {
      const top = 31 - Math.clz32(bits);
      sums[byte * 256 + bits] = (sums[byte * 256 + bits - (1 << top)] as number) + (query[byte * 8 + top] ?? 0);
    }
  }
  return sums;
}

/** Estimates the query's likeness to each vector in `signs`, with one look-up for eight dimensions. */
export function estimate(sums: Float32Array, signs: Buffer, into: Float64Array): void {
  const words = new DataView(signs.buffer, signs.byteOffset, signs.length);
  const end = sums.length;
  for (let row = 0, offset = 0; offset < signs.length; row++) {
    let total = 0;
    for (let table = 0; table < end; table += 4 * 256, offset += 4) {
      const word = words.getInt32(offset, true);
      const low = (sums[table | (word & 255)] as number) + (sums[table | 256 | ((word >> 8) & 255)] as number);
      const high = (sums[table | 512 | ((word >> 16) & 255)] as number) + (sums[table | 768 | (word >>> 24)] as number);
      total += low + high;
    }
    into[row] = total;
  }
}
