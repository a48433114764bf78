import { shortId } from "../names.js";
import type { Memory } from "../records/report.js";
import { indent, lines, moment, plural } from "./layout.js";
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
  const { id, kind, subject, agent, at, tags, pinned, conflicts } = memory;
  const heading = [
    style.cyan(shortId(id)),
    kind !== "memory" && `[${kind}]`,
    style.bold(subject),
    style.dim(`by ${agent}, ${moment(at)}`),
    style.dim(tags.map((tag) => `#${tag}`).join(" ")),
    pinned && "pinned",
    conflicts.length > 0 && style.yellow(`in conflict with ${plural(conflicts.length, "other version")}`),
    ...remarks,
  ];
  return lines(heading.filter(Boolean).join("  ").replaceAll("\n", " "), indent(excerpt(memory)));
}
