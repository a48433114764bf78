import { shortId } from "../../names.js";
import type { HistoryEntry } from "../../records/history.js";
import { calling } from "../command.js";
import { indent, lines, moment } from "../layout.js";
import { RECORD_ID } from "../options.js";
import { style } from "../terminal.js";

export function renderVersion({ version, action, agent, session, node, at, text, current }: HistoryEntry): string {
  const by = style.dim(`by ${agent} (session ${session}) on ${node}, ${moment(at)}`);
  const hasText = action === "put" || action === "append";
  return lines(
    `${style.cyan(shortId(version))}  ${action}  ${by}${current ? `  ${style.green("current")}` : ""}`,
    hasText && indent(text?.trimEnd() ?? style.dim("(its text was erased, or has not reached this node)")),
  );
}

export const history = calling("history", {
  summary: "List every version of a record, oldest first",
  kind: "read",
  args: RECORD_ID,
  examples: ["history 3f9c2a71 --workspace ops"],
  render: ({ versions }) => versions.map(renderVersion).join("\n\n"),
});
