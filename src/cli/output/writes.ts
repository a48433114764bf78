import { shortId } from "../../names.js";
import { style } from "./terminal.js";

/** ", on 2 nodes" for a write that is known to be on other nodes too. */
export function copiesNote(copies: number): string {
  return copies > 1 ? `, on ${copies} nodes` : "";
}

/** One line for a write: `done` if it was new, and `repeated` if it changed nothing. */
export function renderWritten(
  { id, created, updated, copies }: { id: string; created: boolean; updated?: true | undefined; copies: number },
  done: string,
  repeated = `Already ${done.toLowerCase()}`,
): string {
  return `${created ? done : updated ? "Updated" : repeated} ${style.cyan(shortId(id))}${copiesNote(copies)}.`;
}
