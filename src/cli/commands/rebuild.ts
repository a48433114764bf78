import { calling } from "../command.js";
import { plural } from "../output/layout.js";

export const rebuild = calling("rebuild", {
  summary: "Derive the tables and the text index from the log again",
  kind: "node",
  examples: ["rebuild"],
  render: ({ frames, mended, indexed }) =>
    `Read ${plural(frames, "frame")}, mended ${plural(mended, "difference")} and indexed ${plural(indexed, "record")}.`,
});
