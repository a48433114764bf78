import { costOf, type Pacing, paceOf } from "../store/pace.js";
import { type Parcel, parcelBytes } from "./frame.js";

export function costOfParcel(parcel: Parcel): number {
  return costOf(1, parcel.bodies.length, parcelBytes(parcel));
}

/** Calls `append` with a few parcels at a time, each time in a short transaction. Returns the sum of what it returns. */
export async function appendInSlices(
  { store, clock }: Pacing,
  parcels: readonly Parcel[],
  append: (slice: Parcel[], isLast: boolean) => number,
): Promise<number> {
  const costs = parcels.map(costOfParcel);
  const pace = paceOf(store, clock);
  let stored = 0;
  for (let start = 0, end = 0; start < parcels.length; start = end) {
    let cost = costs[end++] as number;
    while (end < parcels.length && cost + (costs[end] as number) <= pace.cost) cost += costs[end++] as number;
    const [slice, isLast] = [parcels.slice(start, end), end === parcels.length];
    stored += await pace.run(cost, () => append(slice, isLast));
  }
  return stored;
}
