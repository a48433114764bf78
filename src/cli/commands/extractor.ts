import { ERROR_CODES } from "../../errors.js";
import { calling } from "../command.js";
import { lines, plural } from "../output/layout.js";

export const run = calling("extractorRun", {
  summary: "Draw facts from the episodes that are waiting now",
  kind: "node",
  options: { "--retry": "Also try again the episodes that were set aside" },
  examples: ["extractor run", "extractor run --retry"],
  render: ({ memories, pending, failed, error }) =>
    lines(
      `Stored ${plural(memories, "fact")}.`,
      pending > 0 && `${plural(pending, "episode")} still waiting.`,
      failed > 0 && `${plural(failed, "episode")} set aside. Try \`fleetmem extractor run --retry\`.`,
      pending + failed > 0 && error !== null && `The extractor fails: ${error}`,
    ),
  exitCode: ({ pending, error }) => (pending > 0 && error !== null ? ERROR_CODES.peer_unreachable.exit : 0),
});
