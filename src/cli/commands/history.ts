import { calling } from "../command.js";
import { renderHistory } from "../output/memories.js";
import { RECORD_ID } from "../parsing/options.js";

export const history = calling("history", {
  summary: "List every version of a record, oldest first",
  kind: "read",
  args: RECORD_ID,
  examples: ["history 3f9c2a71 --workspace ops"],
  render: renderHistory,
});
