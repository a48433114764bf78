import type { Timing } from "./race.js";

export interface Target {
  is: "≤" | "≥";
  value: number;
}

export interface Row {
  work: string;
  /** Memories in the store. */
  size: number;
  /** Times are in milliseconds. */
  ours?: Timing;
  against?: string;
  theirs?: Timing;
  /** Release 1's time for the same work, in the same run. */
  released?: Timing;
  /** What the target is about: a ratio of medians, or an amount. */
  result: number;
  /** The same for release 1. */
  releasedResult?: number;
  unit: string;
  target: Target | null;
  met: boolean | null;
}

type Subject = Omit<Row, "result" | "unit" | "target" | "met">;

interface Pair extends Subject {
  ours: Timing;
  against: string;
  theirs: Timing;
  /** What release 1 is compared with, where the baseline is fleetmem too. */
  releasedTheirs?: Timing;
}

function judged(subject: Subject, result: number, unit: string, is: Target["is"], value?: number): Row {
  if (value === undefined) return { ...subject, result, unit, target: null, met: null };
  return { ...subject, result, unit, target: { is, value }, met: is === "≤" ? result <= value : result >= value };
}

type Ratio = (ownMs: number, otherMs: number) => number;

function compared({ releasedTheirs, ...pair }: Pair, ratio: Ratio): [subject: Subject, result: number] {
  const { ours, theirs, released } = pair;
  const releasedResult = released && ratio(released.median, (releasedTheirs ?? theirs).median);
  return [{ ...pair, releasedResult }, ratio(ours.median, theirs.median)];
}

/** How many times the other's time ours takes. */
export const cost = (pair: Pair, most?: number): Row =>
  judged(...compared(pair, (own, other) => own / other), "× the time", "≤", most);

/** How many times the other's rate ours reaches. */
export const speed = (pair: Pair, least?: number): Row =>
  judged(...compared(pair, (own, other) => other / own), "× the speed", "≥", least);

export const amount = (subject: Subject, result: number, unit: string, most?: number): Row =>
  judged(subject, result, unit, "≤", most);

export const score = (subject: Subject, result: number, unit: string, least: number): Row =>
  judged(subject, result, unit, "≥", least);

/** Peers' targets hold at this size, and growth is measured from it. */
export const BASE_SIZE = 10_000;
const GROWTH_MOST = 1.5;

export const atBase = (size: number, target: number): number | undefined => (size === BASE_SIZE ? target : undefined);

/** The largest size beside the base size, if the run has both. */
export function growth(work: string, sizes: readonly number[], at: (size: number) => Timing): Row[] {
  const size = Math.max(...sizes);
  if (size <= BASE_SIZE || !sizes.includes(BASE_SIZE)) return [];
  return [cost({ work, size, ours: at(size), against: "itself at 10,000", theirs: at(BASE_SIZE) }, GROWTH_MOST)];
}
