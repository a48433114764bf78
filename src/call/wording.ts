import { FleetmemError } from "../errors.js";

const SUGGESTIONS = 3;

/** A sentence to append that offers the closest names, or nothing. Names that are equally close keep their order. */
export function didYouMean(near: readonly { name: string; edits: number }[], quote = '"'): string {
  const closest = near.toSorted((a, b) => a.edits - b.edits).slice(0, SUGGESTIONS);
  return closest.length > 0 ? ` Did you mean ${closest.map(({ name }) => quote + name + quote).join(" or ")}?` : "";
}

/** The same error, with another message and perhaps further details. */
export function reworded(error: FleetmemError, message: string, details: object = {}): FleetmemError {
  const hint = { text: error.hint, tool: error.toolHint };
  return new FleetmemError(error.code, message, hint, { ...error.details, ...details });
}
