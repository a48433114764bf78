import { shortId } from "../../names.js";
import type { HistoryEntry } from "../../records/history.js";
import type { Memory } from "../../records/report.js";
import { indent, lines, plural, timestamp } from "./layout.js";
import { style } from "./terminal.js";

/** In a list, a long memory shows this much. `get` and --json have all of it. */
const EXCERPT = { lines: 8, chars: 800 };

function excerpt({ id, text }: Memory): string {
  const start = [...text.split("\n", EXCERPT.lines).join("\n")].slice(0, EXCERPT.chars).join("");
  return text.trimEnd().length > start.length
    ? `${start}${style.dim(`… (\`fleetmem get ${shortId(id)}\` shows all)`)}`
    : text.trimEnd();
}

/** A memory in a list. Its text is indented, so that no line of it can pass for the heading of another. */
export function renderMemory(memory: Memory, ...remarks: (string | false | undefined)[]): string {
  const { id, kind, subject, agent, at, tags, pinned, conflicts, changedAt = at, replacedBy } = memory;
  const heading = [
    style.cyan(shortId(id)),
    memory.episode ? "[episode]" : kind !== "memory" && `[${kind}]`,
    style.bold(subject),
    style.dim(
      changedAt === at ? `by ${agent}, ${timestamp(at)}` : `revised by ${memory.updatedBy}, ${timestamp(changedAt)}`,
    ),
    style.dim(tags.map((tag) => `#${tag}`).join(" ")),
    pinned && "pinned",
    conflicts.length > 0 && style.yellow(`in conflict with ${plural(conflicts.length, "other version")}`),
    kind === "memory" && replacedBy && style.yellow(`replaced by ${shortId(replacedBy)}`),
    ...remarks,
  ];
  return lines(heading.filter(Boolean).join("  ").replaceAll("\n", " "), indent(excerpt(memory)));
}

function renderVersion({ version, action, agent, session, node, at, text, current }: HistoryEntry): string {
  const by = style.dim(`by ${agent} (session ${session}) on ${node}, ${timestamp(at)}`);
  const hasText = action === "put" || action === "append";
  return lines(
    `${style.cyan(shortId(version))}  ${action}  ${by}${current ? `  ${style.green("current")}` : ""}`,
    hasText && indent(text?.trimEnd() ?? style.dim("(its text was erased, or has not reached this node)")),
  );
}

export function renderHistory({ versions }: { versions: readonly HistoryEntry[] }): string {
  return versions.map(renderVersion).join("\n\n");
}
