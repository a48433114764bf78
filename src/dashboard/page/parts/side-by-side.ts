import { diffArrays, diffWordsWithSpace } from "diff";
import { LIMITS } from "../../../limits.js";

export type DiffRow = { left: string | undefined; right: string | undefined; isChanged: boolean } | { skipped: number };

const CONTEXT = 3;
const WORD_EDITS = 60;

function linesOf(text: string): string[] {
  return text === "" ? [] : text.replace(/\r?\n$/, "").split(/\r?\n/);
}

function paired(left: readonly string[], right: readonly string[], isChanged: boolean): DiffRow[] {
  const length = Math.max(left.length, right.length);
  return Array.from({ length }, (_, index) => ({ left: left[index], right: right[index], isChanged }));
}

/** Changed lines face each other, and long unchanged runs fold away. */
export function sideBySide(leftText: string, rightText: string): DiffRow[] {
  const [left, right] = [linesOf(leftText), linesOf(rightText)];
  const runs = diffArrays(left, right, { maxEditLength: LIMITS.diffLines });
  if (!runs) return paired(left, right, true);
  return runs.flatMap(({ value, added, removed }, index) => {
    const next = runs[index + 1];
    if (removed) return paired(value, next?.added ? next.value : [], true);
    if (added) return runs[index - 1]?.removed ? [] : paired([], value, true);
    const rows = paired(value, value, false);
    const skipped = rows.length - 2 * CONTEXT;
    return skipped > 1 ? [...rows.slice(0, CONTEXT), { skipped }, ...rows.slice(-CONTEXT)] : rows;
  });
}

export type Run = { value: string; isChanged: boolean };

/** Two lines that face each other, cut where their words differ. Lines with little in common stay whole. */
export function wordsChanged(left = "", right = ""): [left: Run[], right: Run[]] {
  const runs = left && right ? diffWordsWithSpace(left, right, { maxEditLength: WORD_EDITS }) : undefined;
  const side = (line: string, other: "added" | "removed"): Run[] =>
    runs?.filter((run) => !run[other]).map(({ value, added, removed }) => ({ value, isChanged: added || removed })) ?? [
      { value: line, isChanged: false },
    ];
  return [side(left, "added"), side(right, "removed")];
}
