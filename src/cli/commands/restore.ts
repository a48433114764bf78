import { calling } from "../command.js";
import { renderWritten } from "../output/writes.js";
import { RECORD_ID } from "../parsing/options.js";

export const restore = calling("restore", {
  summary: "Make a new memory from a forgotten one, within the retention window",
  kind: "write",
  args: RECORD_ID,
  examples: ["restore 3f9c2a71"],
  render: (result) => renderWritten(result, "Restored as"),
});
