/** Whole numbers, as runs from a first to a last. An import's memories have numbers that mostly follow each other. */
export type Ranges = [first: number, last: number][];

export function addTo(ranges: Ranges, value: number): void {
  const last = ranges.at(-1);
  if (last?.[1] === value - 1) last[1] = value;
  else ranges.push([value, value]);
}

/** In order, with no overlap. */
export function union(...all: Ranges[]): Ranges {
  const result: Ranges = [];
  for (const [first, last] of all.flat().sort((a, b) => a[0] - b[0])) {
    const before = result.at(-1);
    if (before && first <= before[1] + 1) before[1] = Math.max(before[1], last);
    else if (first <= last) result.push([first, last]);
  }
  return result;
}

/** The place of the first run that ends at the value or after it. As below, `ranges` is a result of `union`. */
function seek(ranges: Ranges, value: number): number {
  let [low, high] = [0, ranges.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((ranges[middle]?.[1] ?? value) < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

export function includes(ranges: Ranges, value: number): boolean {
  return (ranges[seek(ranges, value)]?.[0] ?? Infinity) <= value;
}

export function without(ranges: Ranges, removed: Ranges): Ranges {
  return ranges.flatMap(([first, last]) => {
    const left: Ranges = [];
    let next = first;
    for (let at = seek(removed, first); (removed[at]?.[0] ?? Infinity) <= last; at++) {
      const [from, to] = removed[at] as Ranges[number];
      if (from > next) left.push([next, from - 1]);
      next = to + 1;
    }
    return next <= last ? [...left, [next, last]] : left;
  }) as Ranges;
}

export function* valuesOf(ranges: Ranges): Generator<number> {
  for (const [first, last] of ranges) for (let value = first; value <= last; value++) yield value;
}
