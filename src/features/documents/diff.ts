import { createTwoFilesPatch, FILE_HEADERS_ONLY } from "diff";
import { LIMITS } from "../../limits.js";

export interface Side {
  label: string;
  text: string;
}

function ended(text: string): string {
  return text === "" || text.endsWith("\n") ? text : `${text}\n`;
}

/** A unified diff. Finding one takes time by the square of the changed lines, so past a limit it only says so. */
export function unifiedDiff(from: Side, to: Side): string {
  const options = { context: 3, maxEditLength: LIMITS.diffLines, headerOptions: FILE_HEADERS_ONLY };
  return (
    createTwoFilesPatch(from.label, to.label, ended(from.text), ended(to.text), undefined, undefined, options) ??
    `--- ${from.label}\n+++ ${to.label}\nMore than ${LIMITS.diffLines} lines differ. Compare the two texts.\n`
  );
}
