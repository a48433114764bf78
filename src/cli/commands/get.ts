import { shortId } from "../../names.js";
import type { Memory } from "../../records/report.js";
import { calling } from "../command.js";
import { indent, lines, moment, table } from "../layout.js";
import { ALSO, RECORD_ID } from "../options.js";
import { style } from "../terminal.js";

function renderFields(memory: Memory): string {
  const fields = {
    id: memory.id,
    version: memory.version,
    kind: memory.kind === "memory" ? "" : memory.kind,
    subject: memory.subject,
    written: `by ${memory.agent} in ${memory.workspace}, session ${memory.session}`,
    at: moment(memory.at),
    updated: `by ${memory.updatedBy}, ${moment(memory.updatedAt)}`,
    tags: memory.tags.join(", "),
    pinned: memory.pinned ? "yes" : "",
    expires: moment(memory.expiresAt ?? ""),
    meta: Object.keys(memory.meta).length > 0 ? JSON.stringify(memory.meta) : "",
  };
  return table(Object.entries(fields).flatMap(([name, value]) => (value ? [[style.dim(name), value]] : [])));
}

function renderConflicts({ id, kind, conflicts }: Memory): string[] {
  if (conflicts.length === 0) return [];
  const others = conflicts.flatMap(({ version, agent, at, text }) => [
    "",
    style.yellow(`In conflict with version ${shortId(version)}, by ${agent}, ${moment(at)}:`),
    indent(text ?? style.dim("(its text has not reached this node)")),
  ]);
  const settle = kind === "document" ? "state resolve PATH TEXT" : `revise ${shortId(id)} TEXT`;
  return [...others, "", `\`fleetmem ${settle}\` settles it.`];
}

export const get = calling("get", {
  summary: "Show one record in full, with any versions in conflict",
  kind: "read",
  args: RECORD_ID,
  options: ALSO,
  examples: ["get 3f9c2a71 --workspace ops"],
  render: (memory) => lines(renderFields(memory), "", indent(memory.text.trimEnd()), renderConflicts(memory)),
});
