import { useEffect, useState } from "preact/hooks";
import type { OutputOf } from "../../../catalog.js";
import { shortId } from "../../../names.js";
import type { Memory } from "../../../records/report.js";
import { call } from "../api.js";

/** A later memory, and an earlier one that it seems to repeat or make outdated. */
export interface Pair {
  reason: OutputOf<"review">["groups"][number]["reason"];
  later: Memory;
  earlier: Memory;
}

export interface Queue {
  pairs: Pair[];
  /** Undefined until the first answer. */
  isSearching: boolean | undefined;
  error: unknown;
}

/** The first step is small, so that the first pair comes as soon in a large workspace as in a small one. */
const SCAN = { first: 25, most: 200 };
/** The search rests while so many pairs wait. */
const ENOUGH = 50;
const KEPT_APART = "fleetmem.keptApart";
const MOST_KEPT_APART = 20_000;

export const nameOf = ({ later, earlier }: Pair): string => `${shortId(later.id)}/${shortId(earlier.id)}`;

/** The pairs of which both are right. No record says so, so only this browser knows. */
export const keptApart = (): string[] => JSON.parse(localStorage.getItem(KEPT_APART) ?? "[]");

export function setKeptApart(pair: Pair, isKept: boolean): void {
  const others = keptApart().filter((name) => name !== nameOf(pair));
  localStorage.setItem(
    KEPT_APART,
    JSON.stringify([...others, ...(isKept ? [nameOf(pair)] : [])].slice(-MOST_KEPT_APART)),
  );
}

/** Goes through the workspace from its newest memory. `waiting` says how many of the pairs found are not settled. */
export function useQueue(workspace: string, waiting: (pairs: readonly Pair[]) => number): Queue {
  const [state, setState] = useState<{ pairs: Pair[]; next?: string | null; steps: number; error?: unknown }>({
    pairs: [],
    steps: 0,
  });
  const { pairs, next, steps, error } = state;
  const isWanted = next !== null && waiting(pairs) < ENOUGH;
  useEffect(() => {
    if (!isWanted) return;
    let isCurrent = true;
    const scan = Math.min(SCAN.first * 2 ** steps, SCAN.most);
    call("review", { scan, limit: 2 * scan, after: next ?? undefined }, { workspace }).then(
      (page) => {
        // A memory that a later one would replace leads no pair of its own.
        const taken = new Set(pairs.map(({ earlier }) => earlier.id));
        const apart = new Set(keptApart());
        const found = page.groups
          .flatMap(({ reason, memories: [later, ...others] }) =>
            others.map((earlier) => ({ reason, later, earlier }) as Pair),
          )
          .filter((pair) => !apart.has(nameOf(pair)) && !taken.has(pair.later.id) && !taken.has(pair.earlier.id));
        if (isCurrent) setState({ pairs: [...pairs, ...found], next: page.next, steps: steps + 1 });
      },
      (error) => setState({ ...state, next: null, error }),
    );
    return () => {
      isCurrent = false;
    };
  }, [isWanted, steps]);
  return { pairs, error, isSearching: steps === 0 ? undefined : next !== null };
}
