import { shortId } from "../../names.js";
import type { Memory } from "../../records/report.js";
import { calling } from "../command.js";
import { indent, lines, table, timestamp } from "../output/layout.js";
import { style } from "../output/terminal.js";
import { ALSO, RECORD_ID } from "../parsing/options.js";

function renderFields(memory: Memory): string {
  const fields = {
    id: memory.id,
    version: memory.version,
    kind: memory.kind === "memory" ? "" : memory.kind,
    subject: memory.subject,
    written: `by ${memory.agent} in ${memory.workspace}, session ${memory.session}`,
    at: timestamp(memory.at),
    revised: memory.changedAt && memory.changedAt !== memory.at ? timestamp(memory.changedAt) : "",
    updated: `by ${memory.updatedBy}, ${timestamp(memory.updatedAt)}`,
    replaces: memory.replaces?.map(shortId).join(", "),
    "replaced by": memory.replacedBy && style.yellow(shortId(memory.replacedBy)),
    tags: memory.tags.join(", "),
    pinned: memory.pinned ? "yes" : "",
    expires: timestamp(memory.expiresAt ?? ""),
    meta: Object.keys(memory.meta).length > 0 ? JSON.stringify(memory.meta) : "",
  };
  return table(Object.entries(fields).flatMap(([name, value]) => (value ? [[style.dim(name), value]] : [])));
}

function renderConflicts({ id, kind, conflicts }: Memory): string[] {
  if (conflicts.length === 0) return [];
  const others = conflicts.flatMap(({ version, agent, at, text }) => [
    "",
    style.yellow(`In conflict with version ${shortId(version)}, by ${agent}, ${timestamp(at)}:`),
    indent(text ?? style.dim("(its text has not reached this node)")),
  ]);
  const resolve = kind === "document" ? "state resolve PATH TEXT" : `revise ${shortId(id)} TEXT`;
  return [...others, "", `\`fleetmem ${resolve}\` resolves it.`];
}

export const get = calling("get", {
  summary: "Show one record in full, with any versions in conflict",
  kind: "read",
  args: RECORD_ID,
  options: ALSO,
  examples: ["get 3f9c2a71 --workspace ops"],
  render: (memory) => lines(renderFields(memory), "", indent(memory.text.trimEnd()), renderConflicts(memory)),
});
