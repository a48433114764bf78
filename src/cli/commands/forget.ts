import { calling } from "../command.js";
import { RECORD_ID } from "../options.js";
import { renderWritten } from "../written.js";

export const forget = calling("forget", {
  summary: "Forget a memory on every node",
  kind: "write",
  args: RECORD_ID,
  examples: ["forget 3f9c2a71"],
  render: (result) => renderWritten(result, "Forgot", "Already forgotten:"),
});
